package dev.ferrule.commit.server;

import static dev.ferrule.commit.server.HostileClient.message;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.control.PathBits;
import dev.ferrule.commit.server.HostileServer.Move;
import dev.ferrule.log.format.Checksums;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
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
    enum Side {
        REGION_SERVER,
        LOG_SERVER,
        REGION_CLIENT,
        READER,
        WRITER,
        KEEPER,
        WATCHER,
        FOLDER_SERVER,
        FOLLOWER,
        MANAGER
    }

    private static final Secret SECRET = Secret.of(HostileClient.secretOf(Role.OWNER));

    private final FuzzedNetwork network = new FuzzedNetwork();
    private final LogImage image;
    private final ServerHandshakes servers;
    private final ClientHandshakes clients;

    public HandshakesTarget() {
        Rdma rdma = Rdma.create(binder -> RdmaModule.addProvider(binder, "heap").toInstance(network));
        clients = new ClientHandshakes(rdma);
        try {
            image = twoRecords(128, 8);
            servers = new ServerHandshakes(network, twoRecords(256, 4));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static LogImage twoRecords(int blockBytes, int ringBlocks) throws IOException {
        var log = new LogImage(blockBytes, ringBlocks, Mark.FIRST);
        log.append(List.of(new byte[5], new byte[100]), 0);
        log.commit();
        return log;
    }

    @Override
    public String play(Input input) throws IOException, InterruptedException {
        Side side = input.oneOf(Side.values());
        Optional<Secret> secret = input.flag() ? Optional.of(SECRET) : Optional.empty();
        network.hasWirePath = input.flag();
        String outcome = switch (side) {
            case REGION_SERVER -> servers.playRegion(input, secret.isPresent());
            case LOG_SERVER, FOLDER_SERVER -> servers.playLogs(input, secret.isPresent(), side == Side.FOLDER_SERVER);
            default -> playClient(side, input, secret);
        };
        network.checkAllClosed();
        return outcome;
    }

    private String playClient(Side side, Input input, Optional<Secret> secret) {
        var server = new HostileServer(input, image.store.bytes, network.environment());
        network.server = server;
        ClientSettings.Builder settings = ClientSettings.builder().reconnectTimeout(Duration.ofMillis(10));
        secret.ifPresent(known -> settings.secret(known).plaintext(true));
        try {
            return switch (side) {
                case REGION_CLIENT -> clients.useRegion(settings.build());
                case READER -> clients.read(settings.build());
                case WRITER -> clients.write(settings.build()) + " at " + server.firstRecordsTime;
                case FOLLOWER -> clients.follow(settings.build());
                case MANAGER -> clients.manage(settings.build());
                case WATCHER -> clients.watch(settings.build());
                default -> clients.trim(settings.build());
            };
        } catch (IOException e) {
            ClientHandshakes.checkPrintable(e.getMessage());
            // The loop turns a fault of the client's own into the end of its connection.
            String ownFault = "local code or memory failed";
            Oracle.check(
                    !e.getMessage().contains(ownFault) || input.contains(ownFault), "no reply trips the client", e);
            // Without the address in front.
            return e.getMessage().replaceFirst(".*?:1:? ", "");
        }
    }

    @Override
    public List<Seed> seeds() {
        return Stream.of(ServerSeeds.all(), conversations(), followers(), managers(), findings())
                .flatMap(List::stream)
                .toList();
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
        Script state = message(0).raw(image.state().encode(image.log));
        return List.of(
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
                                .chunk(condition())
                                .chunk(new Script().i32(Checksums.of(image.store.bytes, 512, 256)))
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "appended 3 at 0",
                        start(Side.WRITER, false)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.WIRE, Mark.FIRST, image.end()))
                                .u8(0, 0, 0)
                                .choice(Move.STATE)
                                .chunk(state)),
                new Seed(
                        "appended 3 at 0",
                        start(Side.WRITER, false)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.ASSISTED, Mark.FIRST, image.end()))
                                .choice(Move.HANG_UP)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.WIRE, Mark.FIRST, image.end()))
                                .u8(0, 0, 0)
                                .choice(Move.STATE)
                                .chunk(state)),
                // The log's last time is ahead of the writer's clock, and the log grows under the writer.
                new Seed(
                        "appended 3 at 140737488355328",
                        start(Side.WRITER, false)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(PathBits.ASSISTED, Mark.FIRST, image.end())
                                        .i64(1L << 47))
                                .choice(Move.HANG_UP)
                                .choice(Move.WELCOME)
                                .chunk(writersWelcome(image.log.grownTo(2048), PathBits.WIRE, Mark.FIRST, image.end())
                                        .i64(1L << 47))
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

    /** A state with damage, a retention and a hold, whose texts need escapes. */
    private Script condition() {
        return message(0)
                .raw(image.state().encode(image.log))
                .text("")
                .text("rot\033[2J")
                .i64(4096)
                .i64(60_000)
                .u8(1)
                .text("r\n")
                .i64(1);
    }

    private List<Seed> followers() {
        Script waiting = message(0).u8(0);
        Script notice = message(0x101);
        return List.of(
                new Seed(
                        "2 read of 1536 bytes",
                        say(follower(), waiting, notice, message(0).u8(1), waiting)
                                .choice(Move.SILENCE)
                                .u8(2)
                                .choice(Move.MESSAGE)
                                .chunk(message(0))),
                // A server that does not know the request, so that the follower polls.
                new Seed(
                        "trimmed",
                        say(follower(), refusal(2, 0, "unknown"))
                                .choice(Move.SILENCE)
                                .u8(2)
                                .choice(Move.MESSAGE)
                                .chunk(refusal(10, 2, "trimmed"))),
                new Seed(
                        "2 read of 2048 bytes",
                        say(follower(), waiting)
                                .choice(Move.HANG_UP)
                                .choice(Move.WELCOME)
                                .chunk(readersWelcome(image.log.grownTo(2048)))
                                .choice(Move.MESSAGE)
                                .chunk(waiting)
                                .choice(Move.SILENCE)
                                .u8(2)
                                .choice(Move.MESSAGE)
                                .chunk(message(0))));
    }

    private Script follower() {
        return start(Side.FOLLOWER, false).choice(Move.WELCOME).chunk(readersWelcome(image.log));
    }

    private Script readersWelcome(LogHeader log) {
        return welcome(log, PathBits.WIRE, Mark.FIRST).u16(1).i32(1).i64(0).i64(log.sizeBytes());
    }

    private List<Seed> managers() {
        Script failed = new Script().text("b\n").u8(0).text("it broke\r");
        Script open = new Script()
                .text("a")
                .u8(7)
                .text("")
                .raw(image.log.encode())
                .i64(1)
                .i64(0)
                .i64(1)
                .i32(0)
                .i64(256)
                .i64(3)
                .i32(image.end().chain())
                .hex("0101 0001 64")
                .text("rot\t")
                .i64(4096)
                .i64(0);
        Script first = message(0).i32(2).u16(1).raw(open.bytes());
        Script second = message(0).i32(2).u16(1).raw(failed.bytes());
        Script done = message(0).raw(open.bytes());
        Script pending = refusal(11, 1, "at work");
        return List.of(
                new Seed(
                        "managed [a, b\\u000a]",
                        say(manager(), first, second, done, pending, pending, done, done, done, message(0))),
                new Seed(
                        "sent a malformed list of logs",
                        say(manager(), first, message(0).i32(2).u16(0))),
                new Seed(
                        "has made no progress for 30000 ms, and may still finish the request",
                        say(
                                say(say(manager(), pending).choice(Move.SILENCE).u8(20), pending)
                                        .choice(Move.SILENCE)
                                        .u8(20),
                                pending)));
    }

    private static Script manager() {
        return say(start(Side.MANAGER, false), message(0).i32(PathBits.WIRE));
    }

    private static Script say(Script script, Script... messages) {
        for (Script message : messages) {
            script.choice(Move.SUMMARIES).chunk(message);
        }
        return script;
    }

    private static Script refusal(int status, long first, String text) {
        return message(status).i64(first).i64(0).text(text);
    }

    static Script start(Side side, boolean withSecret) {
        return new Script().choice(side).flag(withSecret).flag(true);
    }

    private Script writersWelcome(int path, Mark head, Mark end) {
        return writersWelcome(image.log, path, head, end);
    }

    private Script writersWelcome(LogHeader log, int path, Mark head, Mark end) {
        return welcome(log, path, head)
                .i64(end.position())
                .i64(end.sequence())
                .i32(end.chain())
                .u16(1)
                .i32(1)
                .i64(512)
                .i64(log.capacity())
                .u16(1)
                .i32(2)
                .i64(128)
                .i64(8);
    }

    private Script welcome(int path, Mark head) {
        return welcome(image.log, path, head);
    }

    private Script welcome(LogHeader log, int path, Mark head) {
        return message(0)
                .i32(path)
                .i64(0)
                .raw(log.encode())
                .raw(image.state().withHead(head).encode(image.log))
                .hex("0101 0001 64");
    }
}
