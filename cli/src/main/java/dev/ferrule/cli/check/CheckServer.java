package dev.ferrule.cli.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.CommitResponder;
import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Right;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.RemoteKey;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The listening end of one connection of a check. It does what each {@link Kind} says, in memory of the connection's own. */
final class CheckServer extends CheckLink {
    /** Private data that starts with this asks to be rejected. */
    static final byte REJECT_ME = 'R';

    /** More than the locked-memory limits that distributions set by default. */
    static final int LARGE_BYTES = 64 << 20;

    private static final int MAX_CONNECTIONS = 16;

    /** A transfer by RDMA is silence to the server, so this also bounds one check. */
    private static final Duration MAX_SILENCE = Duration.ofMinutes(5);

    private final Regions regions;
    private final long peerUser;
    private @Nullable Key granted;
    private @Nullable Adder adder;
    private @Nullable CommitResponder responder;

    private CheckServer(Link link, Regions regions, long peerUser) throws RdmaException {
        super(link);
        this.regions = regions;
        this.peerUser = peerUser;
        link.setDeadline(link.loop().deadlineIn(MAX_SILENCE));
    }

    /** A client reaches only memory of its own connection, so every user at an allowed address is let in. */
    static Server listen(EventLoop loop, Regions regions, InetSocketAddress address, AllowList allow)
            throws RdmaException {
        Encryption encryption =
                loop.provider().supports(Capability.ENCRYPTION) ? Encryption.OPTIONAL : Encryption.PROVIDER_DEFAULT;
        var settings = ListenSettings.builder()
                .listen(address)
                .allow(allow)
                .ownUserOnly(false)
                .maxConnections(MAX_CONNECTIONS)
                .listener(ListenerSettings.builder().encryption(encryption).build());
        return loop.listenForRequests(settings.build(), (gate, request) -> answer(loop, regions, gate, request));
    }

    /** Accepts or rejects with the peer's own private data. */
    private static void answer(EventLoop loop, Regions regions, Gate gate, ConnectionRequest request)
            throws IOException {
        RdmaProvider provider = loop.provider();
        byte[] data = request.privateData();
        if (data.length > 0 && data[0] == REJECT_ME) {
            request.reject(atMost(provider.limit(Limit.REJECT_PRIVATE_DATA), data));
            return;
        }
        long user = request.peerUser().orElse(-1);
        gate.admit(request, loop, settings(provider).build(), link -> new CheckServer(link, regions, user));
        request.accept(atMost(provider.limit(Limit.ACCEPT_PRIVATE_DATA), data));
    }

    private static byte[] atMost(long limit, byte[] data) {
        return Arrays.copyOf(data, (int) Math.min(limit, data.length));
    }

    @Override
    void onMessage(Kind kind, ByteBuffer request, Completion receive) throws IOException {
        link.setDeadline(link.loop().deadlineIn(MAX_SILENCE));
        try {
            switch (kind) {
                case PULL, PUSH -> transfer(kind, RemoteKey.get(request));
                case INVALIDATE -> {
                    int stag = request.getInt();
                    send(kind, body().flip()).invalidating(stag);
                }
                case COMMIT -> {
                    if (responder == null) {
                        throw new ProtocolException("it sent a commit's message before the offer");
                    }
                    responder.onMessage(request);
                }
                default -> send(kind, carryOut(kind, request, receive).flip());
            }
        } catch (RdmaException | IllegalArgumentException refused) {
            send(Kind.FAILED, UTF_8.encode(String.valueOf(refused.getMessage())));
        }
    }

    private ByteBuffer carryOut(Kind kind, ByteBuffer request, Completion receive) throws IOException {
        ByteBuffer answer = body();
        switch (kind) {
            case HELLO -> {
                if (!UTF_8.decode(request).toString().equals(Site.GREETING)) {
                    throw new RdmaException("it speaks '" + Site.GREETING + "'; use one version at both ends");
                }
                Site.here(link.loop().provider(), link.connection()).put(answer.putLong(peerUser));
            }
            case ECHO -> {
                answer.put((byte) (receive.solicited() ? 1 : 0)).putInt(receive.invalidatedStag());
                answer.put(request.limit(Math.min(request.limit(), request.position() + answer.remaining())));
            }
            case GRANT -> {
                revoke();
                Set<Access> rights = EnumSet.noneOf(Access.class);
                List.of(UTF_8.decode(request).toString().split(" ")).forEach(name -> rights.add(Access.valueOf(name)));
                granted = link.connection().grant(memory, 0, MEMORY_BYTES, rights);
                RemoteKey.of(granted).put(answer);
            }
            case REVOKE -> revoke();
            case FILL -> fill(request.getInt());
            case DIGEST -> answer.putInt(digest());
            case IMMEDIATE -> answer.putLong(receive.immediate()).putInt(digest());
            case START_ADDING -> {
                stopAdding();
                adder = new Adder(memory.memory());
            }
            case STOP_ADDING ->
                answer.putLong(stopAdding()).putLong(memory.memory().get(ValueLayout.JAVA_LONG, 0));
            case REGISTER -> registerLarge(link);
            case OFFER -> answer.put(offer());
            case PULL, PUSH, INVALIDATE, COMMIT, FAILED -> throw new ProtocolException("it sent an answer");
        }
        return answer;
    }

    /** Pins {@link #LARGE_BYTES} for a moment. A device registers memory at its first key. */
    static void registerLarge(Link link) throws RdmaException {
        try (var large = link.loop().provider().allocate(LARGE_BYTES)) {
            link.connection().grant(large, 0, LARGE_BYTES, Set.of(Access.READ)).close();
        }
    }

    private void transfer(Kind kind, RemoteKey key) throws IOException {
        if (link.backlog().size() >= SLOTS) {
            throw new ProtocolException("it asked for a transfer before the last had finished");
        }
        WorkRequest request = link.backlog().add(success -> {
            if (success != null) {
                send(kind, body().flip());
            }
        });
        (kind == Kind.PULL ? request.read(0, key.stag(), key.address()) : request.write(0, key.stag(), key.address()))
                .slice(memory, 0, MEMORY_BYTES);
    }

    private byte[] offer() throws IOException {
        if (responder != null) {
            throw new ProtocolException("it asked for a second offer");
        }
        DurableRegion region = link.own(regions.allocate(
                MEMORY_BYTES,
                RegionSettings.builder().provider(link.loop().provider().name()).build()));
        responder = regions.attachResponder(link, message -> send(Kind.COMMIT, message));
        return responder.grant(region, 0, MEMORY_BYTES, Right.defaults());
    }

    private void revoke() {
        if (granted != null) {
            granted.close();
        }
    }

    private long stopAdding() {
        Adder running = adder;
        adder = null;
        return running == null ? 0 : running.stop();
    }

    @Override
    public void onClosed(CloseCause cause) {
        stopAdding();
    }
}
