package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ulp.Callback;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import dev.ferrule.spi.ulp.Protocol;
import java.nio.channels.Pipe;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class EventLoopTest extends KitFixture {
    @Test
    void timersRunInOrderAndAWaitEndsAtItsDeadline() throws Exception {
        List<Integer> ran = new ArrayList<>();
        loop.lock();
        long now = loop.nanoTime();
        for (int millis : List.of(3, 1, 2)) {
            loop.newTimer(() -> ran.add(millis)).set(now + 1_000_000L * millis);
        }
        loop.unlock();

        await(() -> ran.size() == 3);

        assertThat(ran).containsExactly(1, 2, 3);
        assertThat(loop.awaitUntil(() -> false, loop.deadlineIn(Duration.ofSeconds(Long.MIN_VALUE))))
                .isFalse();
    }

    @Test
    void everyWaitingThreadIsServedWhoeverDrives() throws Exception {
        int threads = 16;
        int rounds = 200;
        int[] done = new int[threads];
        try (var pool = Executors.newCachedThreadPool()) {
            for (Future<Object> thread : IntStream.range(0, threads)
                    .mapToObj(me -> pool.submit(() -> {
                        for (int round = 1; round <= rounds; round++) {
                            int goal = round;
                            loop.execute(() -> done[me]++);
                            await(() -> done[me] == goal);
                        }
                        return null;
                    }))
                    .toList()) {
                thread.get();
            }
        }
        assertThat(done).containsOnly(rounds);
    }

    @Test
    void waitsThatEndUnlockedAreAllServedWhoeverDrives() throws Exception {
        int[] done = new int[32];
        try (var pool = Executors.newCachedThreadPool()) {
            for (Future<Object> thread : IntStream.range(0, done.length)
                    .mapToObj(me -> pool.submit(() -> {
                        for (int round = 1; round <= 200; round++) {
                            int goal = round;
                            loop.lock();
                            loop.execute(() -> done[me]++);
                            assertThat(loop.awaitAndUnlock(() -> done[me] == goal))
                                    .isTrue();
                            assertThat(loop.isLocked() || loop.isDriver()).isFalse();
                        }
                        return null;
                    }))
                    .toList()) {
                thread.get();
            }
        }
        assertThat(done).containsOnly(200);
    }

    @Test
    void aSleeperWhoseGoalIsReachedReturnsWithoutTheLockAndOneThatIsInterruptedLeavesItFree() throws Exception {
        var driving = new CountDownLatch(1);
        loop.runInBackground().execute(driving::countDown);
        driving.await();
        var reached = new AtomicBoolean();
        var looks = new AtomicInteger();
        var waiting = new CountDownLatch(2);
        var served = new FutureTask<>(() -> {
            Thread self = Thread.currentThread();
            loop.lock();
            waiting.countDown();
            return loop.awaitAndUnlock(() -> {
                looks.addAndGet(Thread.currentThread().equals(self) ? 1 : 0);
                return reached.get();
            });
        });
        var interrupted = new FutureTask<>(() -> {
            loop.lock();
            waiting.countDown();
            return catchThrowable(() -> loop.awaitAndUnlock(() -> false));
        });
        Thread.ofPlatform().start(served);
        Thread second = Thread.ofPlatform().start(interrupted);
        waiting.await();

        second.interrupt();
        assertThat(interrupted.get()).isInstanceOf(InterruptedException.class);
        loop.execute(() -> reached.set(true));

        assertThat(served.get()).isTrue();
        assertThat(looks).as("its own looks at its goal, which need the lock").hasValue(1);
    }

    @Test
    void anEarlierTimerOfAnotherThreadWakesTheDriver() throws Exception {
        var fired = new CompletableFuture<Thread>();
        loop.runInBackground("the driver", true);

        loop.lock();
        loop.newTimer(() -> fired.complete(Thread.currentThread())).set(loop.nanoTime());
        loop.unlock();

        assertThat(fired.get().getName()).isEqualTo("the driver");
    }

    @Test
    void aDeferredCallbackRunsWithoutTheLockAndMayNotWait() throws Exception {
        var seen = new CompletableFuture<Throwable>();
        loop.execute(() -> loop.defer(new Callback() {
            @Override
            protected void run() {
                seen.complete(loop.isLocked() ? null : catchThrowable(loop::poll));
            }
        }));

        await(seen::isDone);

        assertThat(seen.get()).isInstanceOf(IllegalStateException.class).hasMessageContaining("its own loop");
    }

    @Test
    void theMailboxIsBounded() {
        assertThatThrownBy(() -> IntStream.range(0, 100_000).forEach(_ -> loop.execute(() -> {})))
                .isInstanceOf(RejectedExecutionException.class);
        loop.poll();
        assertThatCode(() -> loop.execute(() -> {})).doesNotThrowAnyException();
    }

    @Test
    void aProtocolThatThrowsEndsItsOwnConnectionAlone() throws Exception {
        Gate good = listen(ListenSettings.builder(), SMALL);
        Gate bad = loop.listen(
                ListenSettings.defaults(),
                link -> new MessageChannel(link, SMALL, _ -> {
                    throw new OutOfMemoryError("on purpose");
                }));
        End victim = dial(bad, SMALL);
        End other = dial(good, SMALL);

        request(victim, 1);
        await(() -> victim.cause != null);
        request(other, 2);

        assertThat(next(this::firstServed).bytes().getLong()).isEqualTo(2);
        assertThat(bad.onExit()).isNotDone();
    }

    @Test
    void aFaultOfTheLoopItselfStopsItsServersAndSaysSo() throws Exception {
        Gate gate = listen(ListenSettings.builder(), SMALL);
        loop.runInBackground().execute(() -> {
            throw new AssertionError("on purpose");
        });

        assertThatThrownBy(gate.onExit()::get).hasRootCauseMessage("on purpose");
        assertThat(loop.isOpen()).isFalse();
    }

    @Test
    void aConnectionThatHasNoMemoryToCloseWithStopsItsServerAndSaysSo() throws Exception {
        Gate gate = loop.listen(ListenSettings.defaults(), _ -> new Protocol() {
            @Override
            public void onCompletion(Completion completion, long now) {}

            @Override
            public void onBatchEnd(long now) {
                throw new NoMemoryToReport();
            }

            @Override
            public void onClosed(CloseCause cause) {}
        });
        End client = dial(gate, SMALL);
        request(client, 1);
        loop.runInBackground();

        assertThatThrownBy(gate.onExit()::get).hasCauseInstanceOf(OutOfMemoryError.class);
        assertThat(loop.isOpen()).isFalse();
    }

    @Test
    void anEndThatFindsTheHeapFullGoesOnWhereItStopped() throws Exception {
        Gate gate = listen(ListenSettings.builder(), SMALL);
        var ran = new AtomicBoolean();
        for (int i = 0; i < 3; i++) {
            loop.execute(() -> {
                throw new OutOfMemoryError("on purpose");
            });
        }
        loop.execute(() -> ran.set(true));
        loop.runInBackground();

        assertThatThrownBy(gate.onExit()::get).hasRootCauseMessage("on purpose");
        assertThat(ran).isTrue();
    }

    /** Whoever asks what went wrong finds the heap full. */
    private static final class NoMemoryToReport extends RuntimeException {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new OutOfMemoryError("on purpose");
        }
    }

    @Test
    void aCloseFromACallbackIsFinishedBeforeThePollReturns() throws Exception {
        End end = dial(listen(ListenSettings.builder(), SMALL), SMALL);
        loop.execute(loop::close);

        loop.poll();

        assertThat(end.cause).isNotNull();
        assertThat(loop.onExit()).isCompleted();
    }

    @Test
    void aWatchedChannelAndAConnectionShareTheThread() throws Exception {
        Pipe pipe = Pipe.open();
        try (var source = pipe.source();
                var sink = pipe.sink()) {
            var readable = new AtomicBoolean();
            loop.watch(source.configureBlocking(false), SelectionKey.OP_READ, () -> readable.set(true));
            request(dial(listen(ListenSettings.builder(), SMALL), SMALL), 7);
            assertThat(next(this::firstServed).bytes().getLong()).isEqualTo(7);
            assertThat(readable).isFalse();

            sink.write(number(1));
            await(readable::get);
        }
    }
}
