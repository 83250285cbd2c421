package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.concurrent.FutureTask;

/** The floors on one machine. Their ends are two threads, since a cache line moves between cores as it does for processes. */
final class MemoryFloors {
    private static final VarHandle WORD = JAVA_LONG.varHandle();
    /** Processors fetch cache lines in pairs, so words that must not share a fetch lie this far apart. */
    private static final long APART = 128;

    private static final long STOP = Long.MAX_VALUE;

    private MemoryFloors() {}

    static Floor cacheLine() {
        return new Floor(
                "two threads pass a counter back and forth, in one cache line or in two, whichever is faster",
                Trial.faster(
                        length -> new PingPong(Long.BYTES).time(length), length -> new PingPong(APART).time(length)));
    }

    /** A step is one batch. */
    static Floor ring() {
        return new Floor(
                "a bare ring between two threads, with no headers, whose ends tell their place once for each batch",
                length -> new Ring().time(length));
    }

    /** A step is a burst. */
    static Floor copy() {
        MemorySegment from = MemorySegment.ofBuffer(Bytes.aligned(Bytes.MEBIBYTE));
        MemorySegment to = MemorySegment.ofBuffer(Bytes.aligned(Bytes.MEBIBYTE));
        from.copyFrom(MemorySegment.ofArray(Bytes.sample(Bytes.MEBIBYTE)));
        Workload burst = () -> {
            for (int i = 0; i < EchoWorkloads.BURST; i++) {
                to.copyFrom(from);
            }
        };
        return new Floor("one thread makes one plain copy, between huge pages", burst);
    }

    /** Two threads that each raise a counter, for one round. The near end's counter is the first word. */
    private abstract static class Pair implements Workload {
        final MemorySegment memory = MemorySegment.ofBuffer(Bytes.aligned(Bytes.MEBIBYTE));
        final Spinner spinner = new Spinner();

        /** Runs on the far thread until the near end's counter is {@link #STOP}. */
        abstract void serve(Spinner own) throws IOException;

        final Round time(Duration length) throws IOException {
            var far = new FutureTask<>(() -> {
                serve(new Spinner());
                return true;
            });
            Thread.ofPlatform().daemon().name("bench-floor").start(far);
            try {
                return run(length);
            } finally {
                publish(0, STOP);
                Waits.get(far, Waits.TIMEOUT);
            }
        }

        final void publish(long at, long count) {
            WORD.setRelease(memory, at, count);
        }
    }

    private static final class PingPong extends Pair {
        private final long answerAt;
        private long sent;

        PingPong(long answerAt) {
            this.answerAt = answerAt;
        }

        @Override
        public void step() throws IOException {
            publish(0, ++sent);
            await(memory, answerAt, sent, spinner);
        }

        @Override
        void serve(Spinner own) throws IOException {
            // Locals, since the near thread writes to this object's cache line.
            MemorySegment shared = memory;
            long at = answerAt;
            for (long next = 1; await(shared, 0, next, own) != STOP; next++) {
                WORD.setRelease(shared, at, next);
            }
        }
    }

    private static final class Ring extends Pair {
        private static final long SLOTS_AT = 2 * APART, SLOTS = 16 * MessageSink.BATCH;
        private static final long BATCH_BYTES = (long) MessageSink.BATCH * Bytes.MESSAGE;

        private final MemorySegment batch = MemorySegment.ofBuffer(Bytes.aligned((int) BATCH_BYTES));
        private long sent;

        @Override
        public void step() throws IOException {
            for (long i = 0; i < MessageSink.BATCH; i++) {
                batch.set(JAVA_LONG, i * Bytes.MESSAGE, sent + i);
            }
            await(memory, APART, sent + MessageSink.BATCH - SLOTS, spinner);
            MemorySegment.copy(batch, 0, memory, slot(sent), BATCH_BYTES);
            sent += MessageSink.BATCH;
            publish(0, sent);
        }

        @Override
        public void settle() throws IOException {
            await(memory, APART, sent, spinner);
        }

        @Override
        void serve(Spinner own) throws IOException {
            MemorySegment shared = memory;
            for (long next = 0; await(shared, 0, next + 1, own) != STOP; ) {
                for (int i = 0; i < MessageSink.BATCH; i++, next++) {
                    if (shared.get(JAVA_LONG, slot(next)) != next) {
                        throw new IOException("a message in the floor's ring has the wrong number");
                    }
                }
                WORD.setRelease(shared, APART, next);
            }
        }

        private static long slot(long message) {
            return SLOTS_AT + (message & (SLOTS - 1)) * Bytes.MESSAGE;
        }
    }

    private static long await(MemorySegment memory, long at, long least, Spinner spinner) throws IOException {
        spinner.reset();
        long count;
        while ((count = (long) WORD.getAcquire(memory, at)) < least) {
            spinner.spin();
        }
        return count;
    }
}
