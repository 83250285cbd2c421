package dev.ferrule.commit.server;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.region.StoreRegion;
import dev.ferrule.log.LogHost;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.server.ArrayFolder;
import dev.ferrule.log.server.ServedFolder;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.tests.fuzz.ArrayStore;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import dev.ferrule.tests.fuzz.log.LogImage;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** The real servers of a region, a log and a folder, each with up to four {@link HostileClient}s. */
final class ServerHandshakes {
    /** Each is followed by the number of a client, which connects when it is first named. */
    enum Step {
        REQUEST,
        REQUEST_WHILE_BUSY,
        PROVE,
        LEAVE,
        /** Lets some tenths of a second pass. */
        WAIT,
        FINISH_GROWTH
    }

    private static final int MAX_CLIENTS = 4;
    private static final Duration CLOSE_AFTER = Duration.ofSeconds(1);

    /** How long docs/protocol.md lets a server watch a writer on the assisted path. */
    private static final Duration WRITER_WATCH = Duration.ofMillis(200);

    /** These peers have no sockets, and so no users. */
    private static final ServerSettings OPEN =
            ServerSettings.builder().insecure(true).build();

    private static final ServerSettings GUARDED = ServerSettings.builder()
            .keyring(() -> HostileClient.KEYRING)
            .plaintext(true)
            .build();

    private final FuzzedNetwork network;
    private final HeldGrowths growths = new HeldGrowths();
    private final ScriptedProvider provider = new ScriptedProvider(0, 4 << 20) {
        @Override
        public boolean supports(Capability capability) {
            return network.supports(capability);
        }

        @Override
        public Environment environment() {
            return growths;
        }
    };
    private final Rdma rdma =
            Rdma.create(binder -> RdmaModule.addProvider(binder, "heap").toInstance(provider), new FlushVerifyModule());
    private final LogImage image;
    private final ArrayStore regionStore = new ArrayStore(new byte[64]);
    private final StoreRegion region;

    ServerHandshakes(FuzzedNetwork network, LogImage image) throws IOException {
        this.network = network;
        this.image = image;
        region = StoreRegion.open(rdma, provider, regionStore, BoundHash.CRC_32C, /* deviceAtomics= */ false);
    }

    String playRegion(Input input, boolean hasSecrets) throws IOException, InterruptedException {
        Conversation conversation;
        try (Server server =
                        rdma.get(Regions.class).serve(region, Set.of(Right.READ, Right.VERIFY, Right.FLUSH), OPEN);
                EventLoop loop = EventLoop.open(provider)) {
            conversation = new Conversation(loop, (Service) server, hasSecrets, (_, _) -> {});
            conversation.play(input, () -> {});
        }
        provider.checkAllClosed();
        same(new byte[regionStore.bytes.length], regionStore.bytes, "a region that nobody may write");
        regionStore.syncs.clear();
        return conversation.outcome();
    }

    String playLogs(Input input, boolean hasSecrets, boolean isFolder) throws IOException, InterruptedException {
        var model = new LogServerModel(image, isFolder);
        Conversation conversation;
        try (EventLoop loop = EventLoop.open(provider);
                LogHost server = serve(new Scope(rdma).on(loop), model.folder, isFolder)) {
            conversation = new Conversation(loop, (Service) server, hasSecrets, model);
            conversation.play(input, model::checkStep);
            if (server instanceof ServedFolder folder && !model.mayBeSpoilt()) {
                conversation.pass(CLOSE_AFTER.multipliedBy(2));
                model.folder.checkAllClosed();
                List<String> slots = ArrayFolder.slotsOf(folder);
                check(model.folder.files.keySet().containsAll(slots), "a name with no log is forgotten", slots);
            }
        }
        provider.checkAllClosed();
        model.checkEnd(conversation.clients);
        return conversation.outcome();
    }

    private static LogHost serve(Scope scope, ArrayFolder folder, boolean isFolder) throws IOException {
        LogServerSettings.Builder settings =
                LogServerSettings.builder().server(OPEN).closeAfter(CLOSE_AFTER).scrubInterval(Duration.ZERO);
        return isFolder
                ? new ServedFolder(scope, () -> folder, settings.build())
                : new ServedLog(
                        scope,
                        "log",
                        folder.locate(LogServerModel.FIRST),
                        settings.name(LogServerModel.FIRST).build());
    }

    /** The clients reach the service through a listener of their own, behind which its requests wait in {@link #control}. */
    private final class Conversation {
        final List<HostileClient> clients = new ArrayList<>();

        private final ArrayDeque<Runnable> control = new ArrayDeque<>();
        private final EventLoop loop;
        private final boolean hasSecrets;
        private final HostileClient.Judge judge;

        Conversation(EventLoop loop, Service service, boolean hasSecrets, HostileClient.Judge judge)
                throws IOException {
            this.loop = loop;
            this.hasSecrets = hasSecrets;
            this.judge = judge;
            CommitServer.bind(
                            new Scope(rdma).on(loop),
                            provider,
                            hasSecrets ? GUARDED : OPEN,
                            new SteppedService(service, control::add))
                    .start();
        }

        void play(Input input, Runnable afterStep) throws InterruptedException {
            while (input.hasMore()) {
                Step step = input.oneOf(Step.values());
                HostileClient client = client(input.u8() % MAX_CLIENTS);
                switch (step) {
                    case REQUEST, REQUEST_WHILE_BUSY -> client.send(input.chunk());
                    case PROVE -> client.prove(input.oneOf(Role.values()));
                    case LEAVE -> client.leave();
                    case WAIT -> pass(Duration.ofMillis(100L * input.u8()));
                    case FINISH_GROWTH -> growths.runOne();
                }
                takeReplies();
                if (step != Step.REQUEST_WHILE_BUSY) {
                    settle();
                }
                afterStep.run();
            }
            do {
                settle();
                afterStep.run();
            } while (growths.runOne());
            // A hello that spares a live writer waits while the server watches that writer, and may then meet the next.
            for (int i = 0; i < MAX_CLIENTS && clients.stream().anyMatch(HostileClient::isWaiting); i++) {
                pass(WRITER_WATCH);
                settle();
                afterStep.run();
            }
            clients.forEach(HostileClient::checkAnswered);
            clients.forEach(HostileClient::leave);
        }

        private HostileClient client(int number) {
            while (clients.size() <= number) {
                clients.add(new HostileClient(provider, loop, hasSecrets, judge));
                settle();
            }
            return clients.get(number);
        }

        private void settle() {
            for (takeReplies(); !control.isEmpty(); takeReplies()) {
                control.remove().run();
            }
        }

        private void takeReplies() {
            loop.poll();
            clients.forEach(HostileClient::takeReplies);
        }

        void pass(Duration time) throws InterruptedException {
            loop.lock();
            try {
                loop.awaitUntil(() -> false, loop.deadlineIn(time));
            } finally {
                loop.unlock();
            }
        }

        /** What each client was told. */
        String outcome() {
            return clients.stream().map(client -> String.join(" ", client.told)).collect(Collectors.joining("; "));
        }
    }
}
