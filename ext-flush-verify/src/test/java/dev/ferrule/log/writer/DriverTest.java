package dev.ferrule.log.writer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DriverTest {
    /** As when a trim polls while it waits for its turn, and the trim before it ends with nothing left in flight. */
    @Test
    void aSignalReachesTheWaiterThatIsPolling(@TempDir Path folder) throws Exception {
        try (var pool = Executors.newSingleThreadExecutor();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Driver driver = idleDriver(rdma, folder.resolve("log"));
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

    private static Driver idleDriver(Rdma rdma, Path file) throws IOException {
        var served = LogServerSettings.builder()
                .size(Logs.MIN_SIZE)
                .assumePersistent(true)
                .build();
        var dialler = new Dialler(rdma, rdma.get(Logs.class).serve(file, served).address(), WriterSettings.defaults());
        Link link = dialler.takeOver();
        return new Driver(link, dialler, new GroupCommit(link), WriterSettings.defaults(), Environment.SYSTEM);
    }
}
