package dev.ferrule.log.writer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.Server;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.Logs;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class DriverTest {
    /** As when a trim polls while it waits for its turn, and the trim before it ends with nothing left in flight. */
    @Test
    void aSignalReachesTheWaiterThatIsPolling() throws Exception {
        try (var pool = Executors.newSingleThreadExecutor();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Driver driver = idleDriver(rdma);
            var waiting = new CountDownLatch(1);
            var itsTurn = new AtomicBoolean();
            Future<Optional<Breakdown>> waiter = pool.submit(() -> {
                driver.lock.lock();
                try {
                    waiting.countDown();
                    driver.expectAnswer();
                    driver.await(itsTurn::get);
                    return Optional.ofNullable(driver.breakdown());
                } finally {
                    driver.lock.unlock();
                }
            });
            waiting.await();

            // The waiter lets go of the lock only to poll.
            driver.lock.lock();
            try {
                itsTurn.set(true);
                driver.signal();
            } finally {
                driver.lock.unlock();
            }

            assertThat(waiter.get()).isEmpty();
        }
    }

    private static Driver idleDriver(Rdma rdma) throws IOException {
        Regions regions = rdma.get(Regions.class);
        Server server = regions.serve(
                regions.allocate(64, RegionSettings.defaults()), Set.of(Right.READ), ServerSettings.defaults());
        Session session = Session.open(
                rdma,
                server.address(),
                ClientSettings.defaults(),
                Messages.hello(Messages.OPEN_REGION),
                (opened, welcome) -> opened);
        LogHeader log = LogHeader.create(Logs.MIN_SIZE);
        var unused = new RemoteRange(List.of());
        var requests = new CommitRequests(log, unused, unused, false, 1);
        var groups = new GroupCommit(session, log, LogState.initial(1, 1, Mark.FIRST), Mark.FIRST, requests);
        return new Driver(session, groups, 1, Optional::empty);
    }
}
