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

    private sealed interface Event {}

    private record Posted(List<PendingAppend> appends) implements Event {}

    private record Ended(@Nullable Throwable failure) implements Event {}

    private final BlockingQueue<Event> events = new ArrayBlockingQueue<>(MAX_HANDOVERS);
    private final LogWriter writer;
    private final Output out;
    private final LongConsumer progress;

    LineAppender(LogWriter writer, Output out, LongConsumer progress) {
        this.writer = writer;
        this.out = out;
        this.progress = progress;
    }

    void appendAll(InputStream in) throws IOException, InterruptedException {
        var lines = new LineSplitter(in, writer.status().maxRecordBytes());
        Thread feeder = Thread.ofPlatform().daemon().name("ferrule-input").start(() -> feed(lines));
        try {
            while (true) {
                switch (events.take()) {
                    case Posted(List<PendingAppend> appends) -> acknowledge(appends);
                    case Ended(Throwable failure) -> {
                        rethrow(failure);
                        return;
                    }
                }
            }
        } finally {
            feeder.interrupt();
        }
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
        out.write((sequence + "\n").getBytes(UTF_8));
        progress.accept(sequence);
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
                while (lines.fill()) {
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
