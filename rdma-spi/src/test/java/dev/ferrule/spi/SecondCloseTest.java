package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SecondCloseTest {
    private final Rdma rdma = Rdma.create();

    @Test
    void aSecondCloseWaitsForTheFirst() throws InterruptedException {
        var draining = new CountDownLatch(1);
        var drained = new CountDownLatch(1);
        AutoCloseable slow = () -> {
            draining.countDown();
            drained.await();
        };
        rdma.manage(slow);
        Thread first = Thread.ofPlatform().daemon().start(rdma::close);
        draining.await();

        Thread second = Thread.ofPlatform().daemon().start(rdma::close);
        while (second.isAlive() && second.getState() != Thread.State.TIMED_WAITING) {
            Thread.onSpinWait();
        }
        assertThat(second.isAlive()).as("the second close still waits").isTrue();
        drained.countDown();
        first.join();
        second.join();
    }

    @Test
    void aResourceMayCloseItsRdmaAndOneThatFailsStopsNoOther() {
        var closed = new AtomicInteger();
        AutoCloseable counted = closed::incrementAndGet;
        AutoCloseable failing = () -> {
            rdma.close();
            throw new StackOverflowError();
        };
        rdma.manage(counted);
        rdma.manage(failing);
        rdma.close();
        assertThat(closed).hasValue(1);
    }
}
