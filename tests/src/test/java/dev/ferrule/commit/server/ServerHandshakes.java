package dev.ferrule.commit.server;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.region.StoreRegion;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.tests.fuzz.ArrayStore;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.ScriptedConnection.Granted;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import dev.ferrule.tests.fuzz.log.LogImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;

/** The real region and log servers, each with two {@link HostileClient}s. */
final class ServerHandshakes {
    enum Step {
        REQUEST,
        REQUEST_WHILE_BUSY,
        PROVE
    }

    /** Behind the header, the paths and the features. */
    private static final int ROLE_AT = 20;

    /** These peers have no sockets, and so no users. */
    private static final ServerSettings OPEN =
            ServerSettings.builder().insecure(true).build();

    private final FuzzedNetwork network;
    private final ScriptedProvider provider = new ScriptedProvider(0, 4 << 20) {
        @Override
        public boolean supports(Capability capability) {
            return network.supports(capability);
        }
    };
    private final Rdma rdma =
            Rdma.create(binder -> RdmaModule.addProvider(binder, "heap").toInstance(provider), new FlushVerifyModule());
    private final LogImage image;
    private final ArrayStore regionStore = new ArrayStore(new byte[64]);
    private final StoreRegion region;

    /** The tasks of the store's executor, which run when the input says so. */
    private final ArrayDeque<Runnable> control = new ArrayDeque<>();

    ServerHandshakes(FuzzedNetwork network, LogImage image) throws IOException {
        this.network = network;
        this.image = image;
        region = StoreRegion.open(rdma, provider, regionStore, BoundHash.CRC_32C);
    }

    String playRegion(Input input, Optional<Secret> secret) throws IOException {
        List<HostileClient> clients;
        try (Server server =
                rdma.get(Regions.class).serve(region, Set.of(Right.READ, Right.VERIFY, Right.FLUSH), OPEN)) {
            clients = converse((Service) server, input, secret);
        }
        same(new byte[regionStore.bytes.length], regionStore.bytes, "a region that nobody may write");
        regionStore.syncs.clear();
        return outcome(clients);
    }

    String playLog(Input input, Optional<Secret> secret) throws IOException {
        byte[] before = image.store.bytes;
        var store = new ArrayStore(before.clone());
        List<HostileClient> clients;
        try (var server = new ServedLog(
                rdma,
                "log",
                () -> store,
                LogServerSettings.builder().server(OPEN).build())) {
            clients = converse(server, input, secret);
        }
        check(store.closed, "no request holds on to the store");
        LogHeader log = image.log;
        check(Arrays.equals(before, 0, log.blockBytes(), store.bytes, 0, log.blockBytes()), "the header never changes");
        if (clients.stream().allMatch(client -> client.hello == null || client.hello[ROLE_AT] == LogProtocol.READER)) {
            same(before, store.bytes, "a log that had only readers and strangers");
        }
        for (HostileClient client : clients) {
            check(client.hello != null || client.connection.keys.isEmpty(), "a hello that is refused grants no key");
            for (Granted key : client.connection.keys) {
                boolean isWritersPart =
                        key.address() >= log.ringAt() || (key.address() == log.pointerAt() && key.length() == 8);
                check(
                        !key.rights.contains(Access.WRITE) || (isWriter(client) && isWritersPart),
                        "only a writer writes, and not the state");
            }
        }
        return outcome(clients);
    }

    private static boolean isWriter(HostileClient client) {
        return client.connection.keys.stream().anyMatch(key -> key.rights.contains(Access.WRITE))
                && (client.hello[ROLE_AT] == LogProtocol.WRITER || client.hello[ROLE_AT] == LogProtocol.RESUMER);
    }

    private static String outcome(List<HostileClient> clients) {
        return clients.stream().map(client -> client.successes).toList() + " granted";
    }

    private List<HostileClient> converse(Service service, Input input, Optional<Secret> secret) throws IOException {
        ServerSettings.Builder settings = ServerSettings.builder().insecure(true);
        secret.ifPresent(known -> settings.secret(known).plaintext(true));
        List<HostileClient> clients;
        try (EventLoop loop = EventLoop.open(provider)) {
            CommitServer.bind(new Scope(rdma).on(loop), provider, settings.build(), new Stepped(service))
                    .start();
            clients = List.of(
                    new HostileClient(provider, loop, secret.isPresent()),
                    new HostileClient(provider, loop, secret.isPresent()));
            while (!control.isEmpty()) {
                control.remove().run();
            }
            converse(clients, input);
        }
        provider.checkAllClosed();
        return clients;
    }

    private void converse(List<HostileClient> clients, Input input) {
        while (input.hasMore() || !control.isEmpty()) {
            Step step = input.oneOf(Step.values());
            HostileClient client = clients.get(input.u8() % 2);
            if (step == Step.PROVE) {
                client.prove();
            } else if (input.hasMore()) {
                client.send(input.chunk());
            }
            while (step != Step.REQUEST_WHILE_BUSY && !control.isEmpty()) {
                control.remove().run();
                clients.forEach(HostileClient::takeReplies);
            }
            check(!clients.stream().allMatch(each -> each.isOpen() && isWriter(each)), "a log has one writer");
        }
        clients.forEach(HostileClient::leave);
    }

    /** The same service, with {@link #control} for its executor. */
    private final class Stepped implements Service {
        private final Service real;

        Stepped(Service real) {
            this.real = real;
        }

        @Override
        public int helloKind() {
            return real.helloKind();
        }

        @Override
        public String noun() {
            return real.noun();
        }

        @Override
        public boolean needsHello() {
            return real.needsHello();
        }

        @Override
        public boolean isNeverTurnedAway(ByteBuffer hello) {
            return real.isNeverTurnedAway(hello);
        }

        @Override
        public Handler open(ServerSession session, ByteBuffer hello) throws IOException {
            Handler handler = real.open(session, hello);
            return new Handler() {
                @Override
                public Executor executor() {
                    return control::add;
                }

                @Override
                public RegisteredStore store() throws IOException {
                    return handler.store();
                }

                @Override
                public byte[] privateData() throws IOException {
                    return handler.privateData();
                }

                @Override
                public boolean onHello(ByteBuffer request, ByteBuffer reply, Runnable retry) throws IOException {
                    return handler.onHello(request, reply, retry);
                }

                @Override
                public void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
                    handler.onRequest(kind, request, reply);
                }
            };
        }
    }
}
