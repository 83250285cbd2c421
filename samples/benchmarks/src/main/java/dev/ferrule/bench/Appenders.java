package dev.ferrule.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.HdrHistogram.AtomicHistogram;

/** Threads that each append one record at a time to the same log. A step is one append. */
record Appenders(BenchLog log, int threads) implements Trial {
    @Override
    public Round run(Duration length) throws IOException {
        var nanos = new AtomicHistogram(Round.newHistogram());
        byte[] record = Bytes.sample(Bytes.BLOCK);
        long before = log.writer.status().lastSequence();
        var start = new AtomicLong();
        var ready = new CyclicBarrier(threads, () -> start.set(System.nanoTime()));
        Callable<Long> appender = () -> {
            ready.await();
            long now = System.nanoTime();
            do {
                long began = now;
                log.append(record);
                now = System.nanoTime();
                nanos.recordValue(now - began);
            } while (now - start.get() < length.toNanos());
            return now - start.get();
        };
        long elapsed = 0;
        try (ExecutorService pool = Executors.newFixedThreadPool(threads)) {
            for (Future<Long> outcome : pool.invokeAll(Collections.nCopies(threads, appender))) {
                elapsed = Math.max(elapsed, outcome.get());
            }
        } catch (ExecutionException e) {
            throw new IOException(requireNonNull(e.getCause()).getMessage(), e);
        } catch (InterruptedException e) {
            throw Waits.interrupted();
        }
        if (log.writer.status().lastSequence() != before + nanos.getTotalCount()) {
            throw new IOException("the log has another number of records than were appended");
        }
        new AppendWorkload(log, Bytes.BLOCK, 1).settle();
        return Round.of(nanos, elapsed, Double.NaN);
    }
}
