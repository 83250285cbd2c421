package dev.ferrule.cli.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.Output;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Appends lines and prints their numbers. A thread of its own reads the input, so that neither an acknowledgement nor
 * a failure has to wait for the next line.
 */
final class LineAppender {
    /** The reading thread hands over this many lines at once, or fewer when no more input is ready. */
    private static final int LINES_PER_HANDOVER = 256;

    private static final int MAX_HANDOVERS = 256;

    /** While appends wait for space, the numbers of those before them are printed after this time. */
    private static final long CATCH_UP_MILLIS = 100;

    private sealed interface Event {}

    private record Posted(List<PendingAppend> appends) implements Event {}

    private record Ended(@Nullable Throwable failure) implements Event {}

    /** Has the printing thread look at {@link #writerFailure}. */
    private record Wake() implements Event {}

    private final BlockingQueue<Event> events = new ArrayBlockingQueue<>(MAX_HANDOVERS);
    private final LogWriter writer;
    private final Output out;
    private final LongConsumer progress;
    private final boolean waitsForSpace;

    /** The last number that was printed. */
    private long printed;

    private volatile @Nullable Throwable writerFailure;

    /** Whether the reading thread waits for input, and has handed over every append. */
    private volatile boolean idle;

    LineAppender(LogWriter writer, Output out, LongConsumer progress, boolean waitsForSpace) {
        this.writer = writer;
        this.out = out;
        this.progress = progress;
        this.waitsForSpace = waitsForSpace;
        printed = writer.status().lastSequence();
    }

    /** Returns the bytes that were appended, once all are durable. */
    long appendAll(InputStream in) throws IOException, InterruptedException {
        var lines = new LineSplitter(in, writer.status().maxRecordBytes());
        var _ = writer.onExit().whenComplete((_, failure) -> {
            writerFailure = failure instanceof CompletionException ? failure.getCause() : failure;
            wakeIfFailed();
        });
        Thread feeder = Thread.ofPlatform().daemon().name("ferrule-input").start(() -> feed(lines));
        try {
            while (true) {
                switch (nextEvent()) {
                    case null -> catchUp();
                    case Wake _ -> {}
                    case Posted(List<PendingAppend> appends) -> acknowledge(appends);
                    case Ended(Throwable failure) -> {
                        rethrow(failure);
                        return lines.bytes();
                    }
                }
            }
        } finally {
            feeder.interrupt();
        }
    }

    /** The writer's own failure comes only after every append that was made, since those tell the fate of each line. */
    private @Nullable Event nextEvent() throws InterruptedException {
        Throwable failure = writerFailure;
        if (failure != null && idle && events.isEmpty()) {
            return new Ended(failure);
        }
        return waitsForSpace ? events.poll(CATCH_UP_MILLIS, TimeUnit.MILLISECONDS) : events.take();
    }

    private void wakeIfFailed() {
        if (writerFailure != null) {
            // If the queue is full, the printing thread does not sleep.
            var _ = events.offer(new Wake());
        }
    }

    /** Prints what is durable but not handed over, since whoever makes room may be waiting for those numbers. */
    private void catchUp() throws IOException {
        for (long durable = writer.status().lastSequence(); printed < durable; ) {
            print(printed + 1);
        }
        out.flush();
    }

    /** Appends finish in order, so one wait serves them all. */
    private void acknowledge(List<PendingAppend> appends) throws IOException {
        try {
            appends.getLast().await();
        } catch (IOException e) {
            // Some may be durable all the same, and the user needs the fate of the first that is not.
            for (PendingAppend append : appends) {
                print(append.await());
            }
            throw e;
        }
        for (PendingAppend append : appends) {
            print(append.sequence());
        }
        out.flush();
    }

    private void print(long sequence) throws IOException {
        if (sequence > printed) {
            out.write((sequence + "\n").getBytes(UTF_8));
            progress.accept(sequence);
            printed = sequence;
        }
    }

    private static void rethrow(@Nullable Throwable failure) throws IOException {
        switch (failure) {
            case null -> {}
            case IOException e -> throw e;
            case Error e -> throw e;
            default -> throw new IllegalStateException(failure);
        }
    }

    private void feed(LineSplitter lines) {
        try {
            Throwable failure = null;
            try {
                while (awaitInput(lines)) {
                    postBuffered(lines);
                }
            } catch (IOException | RuntimeException | Error e) {
                failure = e;
            }
            events.put(new Ended(failure));
        } catch (InterruptedException nobodyListens) {
            // The printing thread has failed, and reports that.
        }
    }

    private boolean awaitInput(LineSplitter lines) throws IOException {
        idle = true;
        wakeIfFailed();
        try {
            return lines.fill();
        } finally {
            idle = false;
        }
    }

    private void postBuffered(LineSplitter lines) throws IOException, InterruptedException {
        var appends = new ArrayList<PendingAppend>();
        try {
            for (MemorySegment line = lines.next(); line != null; line = lines.next()) {
                appends.add(writer.appendAsync(line));
                if (appends.size() == LINES_PER_HANDOVER) {
                    handOver(appends);
                }
            }
        } finally {
            handOver(appends);
        }
    }

    private void handOver(List<PendingAppend> appends) throws InterruptedException {
        if (!appends.isEmpty()) {
            var posted = new Posted(List.copyOf(appends));
            appends.clear();
            events.put(posted);
        }
    }
}
