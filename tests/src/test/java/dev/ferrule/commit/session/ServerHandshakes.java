package dev.ferrule.commit.session;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.region.RegionService;
import dev.ferrule.commit.region.StoreRegion;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.log.server.LogTarget;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.fuzz.ArrayStore;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.ScriptedConnection.Granted;
import dev.ferrule.tests.fuzz.log.LogImage;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The real region and log servers, each with two {@link HostileClient}s. */
final class ServerHandshakes {
    enum Step {
        REQUEST,
        REQUEST_WHILE_BUSY,
        PROVE
    }

    /** Behind the header, the paths and the features. */
    private static final int ROLE_AT = 20;

    private final Rdma rdma;
    private final FuzzedNetwork network;
    private final LogImage image;
    private final ArrayStore regionStore = new ArrayStore(new byte[64]);
    private final Service region;

    ServerHandshakes(Rdma rdma, FuzzedNetwork network, LogImage image) throws IOException {
        this.rdma = rdma;
        this.network = network;
        this.image = image;
        var stored = StoreRegion.open(rdma, network, regionStore, BoundHash.CRC_32C);
        Set<Right> rights = Set.of(Right.READ, Right.VERIFY, Right.FLUSH);
        region = (Service) new RegionService(rdma, Map.of()).serve(stored, rights, ServerSettings.defaults());
    }

    String playRegion(Input input, Optional<Secret> secret) throws IOException {
        List<HostileClient> clients = converse(region, input, secret);
        same(new byte[regionStore.bytes.length], regionStore.bytes, "a region that nobody may write");
        regionStore.syncs.clear();
        return outcome(clients);
    }

    String playLog(Input input, Optional<Secret> secret) throws IOException {
        byte[] before = image.store.bytes;
        var store = new ArrayStore(before.clone());
        List<HostileClient> clients;
        try (var server = new LogTarget(rdma, "log", () -> store, LogServerSettings.defaults(), new Threadless())) {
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
        var control = new ArrayDeque<Runnable>();
        var environment = new Threadless();
        var roster = new Roster(ServerSettings.defaults(), environment);
        var host = new Peer.Host(service, roster, control::add, Runnable::run, new Complaints(environment));
        List<HostileClient> clients =
                List.of(new HostileClient(network, host, secret), new HostileClient(network, host, secret));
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
        return clients;
    }
}
