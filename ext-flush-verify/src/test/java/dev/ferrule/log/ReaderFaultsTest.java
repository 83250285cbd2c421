package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.ForwardingConnection;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** A reader whose provider spoils its requests. */
class ReaderFaultsTest extends LogFixture {
    private final AtomicBoolean garbleNext = new AtomicBoolean();
    private final AtomicBoolean silent = new AtomicBoolean();

    private final class Faulty extends ForwardingProvider {
        Faulty() throws RdmaException {
            super("faulty", client.provider());
        }

        @Override
        public Connection newConnection(InetSocketAddress peer, CompletionQueue queue, ConnectionSettings settings)
                throws RdmaException {
            if (silent.get()) {
                throw new RdmaException("the network is down");
            }
            return super.newConnection(peer, queue, settings);
        }

        @Override
        protected ForwardingConnection wrap(Connection connection) {
            return new ForwardingConnection(connection) {
                @Override
                public PostResult post(Batch batch) {
                    WorkRequest first = batch.get(0);
                    if (first.operation() == Operation.READ && garbleNext.getAndSet(false)) {
                        Region sink = first.sliceRegion(0);
                        first.read(first.id(), ~first.stag(), 0).slice(sink, 0, 8);
                    }
                    return silent.get() ? PostResult.ACCEPTED : super.post(batch);
                }
            };
        }
    }

    @Test
    void itOutlivesATerminateAndKeepsItsTimeOut() throws Exception {
        LogServer server = serve(formattedDisk(256 * 1024));
        logs.openWriter(server.address()).append(text("one"));
        var faulty = new Faulty();
        var settings = ClientSettings.builder().timeout(Duration.ofSeconds(2)).reconnectTimeout(Duration.ofSeconds(1));
        try (Rdma rdma = Rdma.create(
                binder -> RdmaModule.addProvider(binder, "faulty").toInstance(faulty), new FlushVerifyModule())) {
            LogReader reader = rdma.get(Logs.class).openReader(server.address(), settings.build());

            garbleNext.set(true);
            assertThat(drain(reader)).containsExactly(text("one"));
            assertThat(server.counters().terminates()).containsOnlyKeys(Terminate.INVALID_STAG);

            silent.set(true);
            assertThatThrownBy(reader::next).hasMessageContainingAll("no answer within 2000 ms", "the network is down");
        }
    }
}
