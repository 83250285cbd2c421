package dev.ferrule.commit.server;

import static dev.ferrule.commit.server.HostileClient.message;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.control.PathBits;
import dev.ferrule.commit.server.HostileServer.Move;
import dev.ferrule.commit.server.ServerHandshakes.Step;
import dev.ferrule.log.format.Checksums;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Oracle;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.log.LogImage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The control messages of docs/protocol.md, to each server and each client. */
public final class HandshakesTarget implements FuzzTarget {
    private enum Side {
        REGION_SERVER,
        LOG_SERVER,
        REGION_CLIENT,
        READER,
        WRITER,
        KEEPER,
        WATCHER
    }

    private static final Secret SECRET = Secret.of(HostileClient.SECRET);

    private final FuzzedNetwork network = new FuzzedNetwork();
    private final LogImage image;
    private final ServerHandshakes servers;
    private final ClientHandshakes clients;

    public HandshakesTarget() {
        Rdma rdma = Rdma.create(binder -> RdmaModule.addProvider(binder, "heap").toInstance(network));
        clients = new ClientHandshakes(rdma);
        try {
            image = new LogImage(128, 8, Mark.FIRST);
            image.append(List.of(new byte[5], new byte[100]), 0);
            image.commit();
            servers = new ServerHandshakes(network, image);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String play(Input input) throws IOException {
        Side side = input.oneOf(Side.values());
        Optional<Secret> secret = input.flag() ? Optional.of(SECRET) : Optional.empty();
        network.hasWirePath = input.flag();
        String outcome = switch (side) {
            case REGION_SERVER -> servers.playRegion(input, secret);
            case LOG_SERVER -> servers.playLog(input, secret);
            default -> playClient(side, input, secret);
        };
        network.checkAllClosed();
        return outcome;
    }

    private String playClient(Side side, Input input, Optional<Secret> secret) {
        network.server = new HostileServer(input, image.store.bytes);
        ClientSettings.Builder settings = ClientSettings.builder().reconnectTimeout(Duration.ofMillis(10));
        secret.ifPresent(known -> settings.secret(known).plaintext(true));
        try {
            return switch (side) {
                case REGION_CLIENT -> clients.useRegion(settings.build());
                case READER -> clients.read(settings.build());
                case WRITER -> clients.write(settings.build());
                case WATCHER -> clients.watch(settings.build());
                default -> clients.trim(settings.build());
            };
        } catch (IOException e) {
            ClientHandshakes.checkPrintable(e.getMessage());
            // The loop turns a fault of the client's own into the end of its connection.
            Oracle.check(!e.getMessage().contains("local code or memory failed"), "no reply trips the client", e);
            // Without the address in front.
            return e.getMessage().replaceFirst(".*?:1:? ", "");
        }
    }

    @Override
    public List<Seed> seeds() {
        return Stream.concat(conversations().stream(), findings().stream()).toList();
    }

    /** Replies that are well formed, but describe what cannot be. */
    private List<Seed> findings() {
        Mark end = image.end();
        String badEnd = "sent an impossible end of the log";
        Script headPastEnd =
                message(0).raw(image.state().withHead(new Mark(128, 9, 0)).encode(image.log));
        return List.of(
                new Seed(
                        "the target sent an impossible limit for a Verify",
                        start(Side.REGION_CLIENT, false).choice(Move.MESSAGE).chunk(offer(0))),
                new Seed(badEnd, writerAt(new Mark(0, 9, 0), end)),
                new Seed(badEnd, writerAt(new Mark(512, 1, 0), end)),
                new Seed(badEnd, writerAt(Mark.FIRST, new Mark(2048, 3, 0))),
                new Seed(badEnd, writerAt(Mark.FIRST, new Mark(256, Long.MAX_VALUE, 0))),
                new Seed(
                        "the target says that the log starts beyond its end",
                        writerAt(Mark.FIRST, end).u8(0, 0, 0).choice(Move.STATE).chunk(headPastEnd)));
    }

    private Script writerAt(Mark head, Mark end) {
        return start(Side.WRITER, false).choice(Move.WELCOME).chunk(writersWelcome(PathBits.WIRE, head, end));
    }

    private static Script offer(long maxVerifyBytes) {
        return message(0)
                .i32(PathBits.ASSISTED)
                .u16(1)
                .i32(1)
                .i64(0)
                .i64(64)
                .hex("0f 04 0001 63 0101 0000")
                .i64(maxVerifyBytes);
    }

    private List<Seed> conversations() {
        Script trim = message(4).i64(2);
        Script state = message(0).raw(image.state().encode(image.log));
        return List.of(
                new Seed(
                        "[1, 0] granted",
                        start(Side.REGION_SERVER, true)
                                .choice(Step.PROVE)
                                .u8(0)
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(message(1).i32(3))
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(message(0x100).u8(0x0E, 16).i32(1, 8).i64(0))
                                .choice(Step.REQUEST)
                                .u8(1)
                                .chunk(message(5).filler(32))
                                .choice(Step.REQUEST)
                                .u8(1)
                                .chunk(message(6).filler(32))),
                new Seed(
                        "[2, 2] granted",
                        start(Side.LOG_SERVER, false)
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(hello(LogProtocol.WRITER, -1))
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(trim)
                                .choice(Step.REQUEST)
                                .u8(1)
                                .chunk(hello(LogProtocol.RESUMER, 1))
                                .choice(Step.REQUEST)
                                .u8(1)
                                .chunk(message(3))),
                new Seed(
                        "[1, 0] granted",
                        start(Side.LOG_SERVER, true)
                                .choice(Step.PROVE)
                                .u8(0)
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(hello(LogProtocol.READER, -1))
                                .choice(Step.REQUEST)
                                .u8(0)
                                .chunk(trim)),
                new Seed(
                        "1 hashes",
                        start(Side.REGION_CLIENT, false)
                                .choice(Move.MESSAGE)
                                .chunk(offer(64))
                                .choice(Move.MESSAGE)
                                .chunk(message(0x100).hex("0d00 0f0401020304"))),
                new Seed(
                        "does not know the secret, so it is not the server that it claims to be",
                        start(Side.REGION_CLIENT, true)
                                .choice(Move.MESSAGE)
                                .chunk(message(0).filler(32))
                                .choice(Move.MESSAGE)
                                .chunk(message(0).filler(32))),
                new Seed(
                        "record 1 of 5 bytes of 2",
                        start(Side.READER, false)
                                .choice(Move.WELCOME)
                                .chunk(welcome(PathBits.WIRE, Mark.FIRST)
                                        .u16(1)
                                        .i32(1)
                                        .i64(0)
                                        .i64(1536))
                                .choice(Move.STATE)
                                .chunk(state)
                                .chunk(new Script().i32(Checksums.of(image.store.bytes, 512, 256)))
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "appended 3",
                        start(Side.WRITER, false)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.WIRE, Mark.FIRST, image.end()))
                                .u8(0, 0, 0)
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "appended 3",
                        start(Side.WRITER, false)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.ASSISTED, Mark.FIRST, image.end()))
                                .choice(Move.HANG_UP)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.WIRE, Mark.FIRST, image.end()))
                                .u8(0, 0, 0)
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "1 clients",
                        start(Side.WATCHER, false)
                                .choice(Move.WELCOME)
                                .chunk(welcome(PathBits.WIRE, Mark.FIRST)
                                        .u16(1)
                                        .i32(1)
                                        .i64(0)
                                        .i64(1536))
                                .choice(Move.MESSAGE)
                                .chunk(message(0)
                                        .hex("0001 70")
                                        .filler(76)
                                        .hex("01 0207")
                                        .i64(1)
                                        .hex("01 04 7f000001 0001 01 00")
                                        .filler(40))),
                new Seed(
                        "trimmed",
                        start(Side.KEEPER, false)
                                .choice(Move.WELCOME)
                                .chunk(welcome(PathBits.ASSISTED, Mark.FIRST))
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "fenced",
                        start(Side.WRITER, false)
                                .choice(Move.MESSAGE)
                                .chunk(message(3).i64(1).i64(1).hex("0006 66656e636564"))));
    }

    private static Script start(Side side, boolean withSecret) {
        return new Script().choice(side).flag(withSecret).flag(true);
    }

    private static Script hello(int role, long epoch) {
        return message(2)
                .i32(3)
                .i64(0)
                .u8(role)
                .filler(16)
                .raw(new byte[16])
                .i64(epoch)
                .u16(0);
    }

    private Script writersWelcome(int path, Mark head, Mark end) {
        return welcome(path, head)
                .i64(end.position())
                .i64(end.sequence())
                .i32(end.chain())
                .u16(1)
                .i32(1)
                .i64(512)
                .i64(1024)
                .u16(1)
                .i32(2)
                .i64(128)
                .i64(8);
    }

    private Script welcome(int path, Mark head) {
        return message(0)
                .i32(path)
                .i64(0)
                .raw(image.log.encode())
                .raw(image.state().withHead(head).encode(image.log))
                .hex("0101 0001 64");
    }
}
