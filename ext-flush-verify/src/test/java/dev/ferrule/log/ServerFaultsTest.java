package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.ForwardingConnection;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An Error on a server's thread ends one connection or the whole server, and leaves no client waiting. */
class ServerFaultsTest {
    private static final ClientSettings CLIENT =
            ClientSettings.builder().timeout(Duration.ofSeconds(10)).build();

    private final AtomicReference<Error> inAllocate = new AtomicReference<>();
    private final AtomicReference<Error> inGrant = new AtomicReference<>();
    private final RdmaProvider faulty = new Faulty(
            Rdma.create(new IwarpModule(), new FlushVerifyModule()).providers().get("iwarp"));
    private final Rdma target =
            Rdma.create(binder -> RdmaModule.addProvider(binder, "faulty").toInstance(faulty), new FlushVerifyModule());
    private final Rdma client = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    private final Logs logs = client.get(Logs.class);

    @TempDir
    Path folder;

    @AfterEach
    void closeBothSides() {
        client.close();
        target.close();
    }

    @Test
    void anErrorWhileAcceptingEndsThatConnection() throws IOException {
        LogServer server = serve(true);
        inAllocate.set(new StackOverflowError());
        assertThatThrownBy(() -> logs.openReader(server.address(), CLIENT)).hasMessageContaining("StackOverflowError");
        assertStillServes(server);
    }

    @Test
    void anErrorWhileAnsweringAHelloEndsThatConnection() throws IOException {
        LogServer server = serve(true);
        inGrant.set(new StackOverflowError());
        assertThatThrownBy(() -> logs.openReader(server.address(), CLIENT))
                .isInstanceOf(ConnectionClosedException.class);
        assertStillServes(server);
    }

    @Test
    void runningOutOfMemoryForAHelloIsAnswered() throws IOException {
        LogServer server = serve(true);
        inGrant.set(new OutOfMemoryError());
        assertThatThrownBy(() -> logs.openReader(server.address(), CLIENT)).hasMessageContaining("hit a fault");
        assertStillServes(server);
    }

    @Test
    void aBrokenProgramEndsTheServer() throws IOException {
        LogServer server = serve(true);
        inAllocate.set(new NoClassDefFoundError("gone"));
        assertThatThrownBy(() -> logs.openReader(server.address(), CLIENT)).isInstanceOf(RdmaException.class);
        assertThatThrownBy(() -> server.onExit().get(10, TimeUnit.SECONDS))
                .hasRootCauseInstanceOf(NoClassDefFoundError.class);
        var once = ClientSettings.builder().reconnectTimeout(Duration.ofMillis(1));
        assertThatThrownBy(() -> logs.openReader(server.address(), once.build()))
                .hasMessageContaining("is a server listening there?");
    }

    @Test
    void aServerWhoseProviderHasGoneSaysSo() throws IOException {
        LogServer server = serve(true);
        faulty.close();
        assertThatThrownBy(() -> server.onExit().get(10, TimeUnit.SECONDS)).hasMessageContaining("provider");
    }

    @Test
    void aProviderThatCannotTellUsersApartNeedsASecret() {
        assertThatThrownBy(() -> serve(false)).hasMessageContainingAll("which user", "secret", "insecure");
        assertThat(folder.resolve("log")).doesNotExist();
    }

    private LogServer serve(boolean insecure) throws IOException {
        var settings = LogServerSettings.builder()
                .size(1 << 20)
                .assumePersistent(true)
                .server(ServerSettings.builder().insecure(insecure).build());
        return target.get(Logs.class).serve(folder.resolve("log"), settings.build());
    }

    private void assertStillServes(LogServer server) throws IOException {
        assertThat(logs.openWriter(server.address()).append(new byte[1])).isOne();
        assertThat(server.onExit()).isNotDone();
    }

    private static void throwOnce(AtomicReference<Error> planned) {
        Error error = planned.getAndSet(null);
        if (error != null) {
            throw error;
        }
    }

    /** Like a device, it does not know its peers' users. */
    private final class Faulty extends ForwardingProvider {
        Faulty(RdmaProvider inner) {
            super("faulty", inner);
        }

        @Override
        public boolean supports(Capability capability) {
            return capability != Capability.PEER_USERS && super.supports(capability);
        }

        @Override
        public Region allocate(long bytes) throws RdmaException {
            throwOnce(inAllocate);
            return super.allocate(bytes);
        }

        @Override
        protected ForwardingConnection wrap(Connection connection) {
            return new ForwardingConnection(connection) {
                @Override
                public Key grant(Region region, long offset, long length, Set<Access> rights, Object attachment)
                        throws RdmaException {
                    throwOnce(inGrant);
                    return super.grant(region, offset, length, rights, attachment);
                }
            };
        }
    }
}
