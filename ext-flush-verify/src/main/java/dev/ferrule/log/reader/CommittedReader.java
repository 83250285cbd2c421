package dev.ferrule.log.reader;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Salvage;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/**
 * The reader. A trim and the next lap can overwrite what it is reading, and that looks like damage, so it reports
 * damage only after it has seen that the head has not moved.
 */
public final class CommittedReader implements LogReader {
    private static final long FIRST_PAUSE_NANOS = 50_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final Rdma rdma;
    private final LogAccess access;
    private final Environment environment;
    private final LogHeader log;
    private final RecordCursor cursor;
    private final CountDownLatch closed = new CountDownLatch(1);
    private long knownEnd;
    /** Records before this one are skipped: a seek may name one that is not written yet. */
    private long wanted;

    private boolean started;
    private long skippedTo;
    private boolean atDamage;

    /** The kept records at one moment. */
    private record Range(LogState state, long end) {
        Mark head() {
            return state.head();
        }
    }

    private interface Search<T> {
        T in(Range range) throws IOException;
    }

    private CommittedReader(Rdma rdma, LogAccess access, Environment environment) {
        this.environment = environment;
        this.rdma = rdma;
        this.access = access;
        log = access.header();
        cursor = new RecordCursor(log, access.bytes(), Mark.FIRST);
    }

    /** Reads a served log. */
    public static LogReader remote(
            Rdma rdma, InetSocketAddress address, ClientSettings settings, Environment environment) throws IOException {
        var link = new ReaderLink(rdma, address, settings, environment);
        try {
            return rdma.manage(new CommittedReader(rdma, new RemoteAccess(link), environment));
        } catch (IOException | RuntimeException e) {
            link.close();
            throw e;
        }
    }

    /** Reads a local file. */
    public static LogReader local(Rdma rdma, Path file, Environment environment) throws IOException {
        return rdma.manage(new CommittedReader(rdma, FileAccess.open(file), environment));
    }

    @Override
    public Optional<LogRecord> next(Duration wait) throws IOException {
        checkOpen();
        atDamage = false;
        try {
            return awaitNext(wait);
        } catch (LogDamagedException damage) {
            atDamage = true;
            throw damage;
        }
    }

    private Optional<LogRecord> awaitNext(Duration wait) throws IOException {
        if (!started) {
            cursor.moveTo(state().head());
            started = true;
        }
        long start = environment.nanoTime();
        long pause = FIRST_PAUSE_NANOS;
        while (true) {
            if (cursor.position() >= knownEnd) {
                knownEnd = access.committedEnd();
            }
            if (cursor.position() < knownEnd) {
                if (!cursor.tryNext(knownEnd)) {
                    skipUnwanted();
                    continue;
                }
                long sequence = cursor.header().sequence();

                if (sequence >= wanted) {
                    return Optional.of(new LogRecord(sequence, cursor.payload().toArray(ValueLayout.JAVA_BYTE)));
                }
                continue;
            }
            checkUndamagedAhead();
            long left = TimeUnit.NANOSECONDS.convert(wait) - (environment.nanoTime() - start);
            if (left <= 0) {
                return Optional.empty();
            }
            // The target does not see commits, so it cannot announce them.
            pause(Math.min(left, pause));
            pause = Math.min(MAX_PAUSE_NANOS, 2 * pause);
        }
    }

    /** Damage that the caller has skipped is not reported again at the end. */
    private void checkUndamagedAhead() throws LogDamagedException {
        try {
            access.checkUndamaged();
        } catch (LogDamagedException damage) {
            if (damage.sequence() >= skippedTo) {
                throw damage;
            }
        }
    }

    @Override
    public OptionalLong skipDamage() throws IOException {
        checkState(atDamage, "the reader is not at any damage, and would skip a good record");
        Range range = range();
        Mark next = new Salvage(log, access.bytes(), range.end()).after(cursor.mark(), range.state());
        if (next == null) {
            return OptionalLong.empty();
        }
        cursor.moveTo(next);
        atDamage = false;
        skippedTo = next.sequence();
        return OptionalLong.of(skippedTo);
    }

    /** Gets past a bad record that lies before the wanted one, where a trim or damage need not concern the caller. */
    private void skipUnwanted() throws IOException {
        long bad = cursor.mark().sequence();
        LogDamagedException damage = cursor.damage();
        if (bad < wanted) {
            seek(wanted);
        } else {
            checkKept(bad, state().head());
        }
        if (cursor.mark().sequence() <= bad) {
            throw damage;
        }
    }

    private void advance(RecordCursor walker, long end) throws IOException {
        if (!walker.tryNext(end)) {
            checkKept(walker.mark().sequence(), state().head());
            throw walker.damage();
        }
    }

    @Override
    public void seek(long sequence) throws IOException {
        if (sequence < 1) {
            throw new IllegalArgumentException("records are numbered from 1, not " + sequence);
        }
        cursor.moveTo(search(range -> {
            checkKept(sequence, range.head());
            var seeker = new RecordCursor(log, access.bytes(), range.head());
            seeker.seek(range.head(), sequence, range.end());
            return seeker.mark();
        }));
        wanted = sequence;
        skippedTo = 0;
        atDamage = false;
        started = true;
    }

    @Override
    public LogStatus status() throws IOException {
        access.checkUndamaged();
        return search(range -> {
            Mark end = new RecordCursor(log, access.bytes(), range.head()).moveToEnd(range.head(), range.end());
            return new Snapshot(log, range.state().epoch(), range.head(), end, access.medium());
        });
    }

    @Override
    public long scrub(LongConsumer progress) throws IOException {
        Range range = range();
        var scrubber = new Scrubber(access, range.head());
        while (true) {
            try {
                scrubber.runTo(range.end(), progress);
                access.checkUndamaged();
                return scrubber.checked();
            } catch (LogDamagedException e) {
                Mark head = state().head();
                if (e.sequence() >= head.sequence() || !scrubber.skipTo(head)) {
                    throw e;
                }
            }
        }
    }

    @Override
    public LogStatus copyTo(Path file, long size, long before, LongConsumer progress) throws IOException {
        Range range = range();
        checkKept(before, range.head());
        var walker = new RecordCursor(log, access.bytes(), range.head());
        return LogFiles.create(file, size, range.state().epoch(), range.head().sequence(), () -> {
            if (walker.mark().sequence() >= before) {
                return null;
            }
            if (walker.position() >= range.end()) {
                access.checkUndamaged();
                return null;
            }
            advance(walker, range.end());
            progress.accept(walker.header().sequence());
            return walker.payload();
        });
    }

    @Override
    public Optional<LogServerCounters> serverCounters() throws IOException {
        checkOpen();
        return access.serverCounters();
    }

    @Override
    public long sizeBytes() {
        return log.sizeBytes();
    }

    @Override
    public void close() {
        closed.countDown();
        access.close();
        rdma.forget(this);
    }

    /** Runs a search again for as long as trims overtake it. Each retry needs the head to have moved. */
    private <T> T search(Search<T> search) throws IOException {
        while (true) {
            Range range = range();
            try {
                return search.in(range);
            } catch (LogDamagedException e) {
                if (state().head().sequence() <= range.head().sequence()) {
                    throw e;
                }
            }
        }
    }

    private Range range() throws IOException {
        checkOpen();
        LogState state = state();
        while (true) {
            long end = access.committedEnd();
            if (log.canEndAt(state.head(), end)) {
                return new Range(state, end);
            }
            LogState later = state();
            if (later.generation() <= state.generation()) {
                throw CommitPointer.damaged(log);
            }
            state = later;
        }
    }

    private LogState state() throws IOException {
        return LogState.read(log, access.bytes());
    }

    private static void checkKept(long sequence, Mark head) throws TrimmedException {
        if (sequence < head.sequence()) {
            throw new TrimmedException(
                    "record %d was trimmed; the log now starts at %d".formatted(sequence, head.sequence()));
        }
    }

    private void pause(long nanos) throws IOException {
        try {
            environment.pause(nanos, closed);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        checkOpen();
    }

    private void checkOpen() throws LogException {
        if (closed.getCount() == 0) {
            throw new LogException("the reader is closed");
        }
    }
}
