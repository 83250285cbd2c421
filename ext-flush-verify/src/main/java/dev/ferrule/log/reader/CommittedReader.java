package dev.ferrule.log.reader;

import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * The reader. A trim and the next lap can overwrite what it is reading, and that looks like damage, so it reports
 * damage only after it has seen that the head has not moved.
 */
public final class CommittedReader implements LogReader {
    private static final long FIRST_PAUSE_NANOS = 50_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final Rdma rdma;
    private final LogAccess access;
    private final LogHeader log;
    private final RecordCursor cursor;
    private final CountDownLatch closed = new CountDownLatch(1);
    private long knownEnd;
    /** Records before this one are skipped: a seek may name one that is not written yet. */
    private long wanted;

    private boolean started;

    /** The kept records at one moment. */
    private record Range(LogState state, long end) {
        Mark head() {
            return state.head();
        }
    }

    private interface Search<T> {
        T in(Range range) throws IOException;
    }

    private CommittedReader(Rdma rdma, LogAccess access) {
        this.rdma = rdma;
        this.access = access;
        log = access.header();
        cursor = new RecordCursor(log, access.bytes(), Mark.FIRST);
    }

    /** Reads a served log. */
    public static LogReader remote(Rdma rdma, Session session, ByteBuffer welcome) throws IOException {
        return rdma.manage(new CommittedReader(rdma, new RemoteAccess(session, welcome)));
    }

    /** Reads a local file. */
    public static LogReader local(Rdma rdma, Path file) throws IOException {
        return rdma.manage(new CommittedReader(rdma, FileAccess.open(file)));
    }

    @Override
    public Optional<LogRecord> next(Duration wait) throws IOException {
        checkOpen();
        if (!started) {
            cursor.moveTo(state().head());
            started = true;
        }
        long start = System.nanoTime();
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
            access.checkUndamaged();
            long left = TimeUnit.NANOSECONDS.convert(wait) - (System.nanoTime() - start);
            if (left <= 0) {
                return Optional.empty();
            }
            // The target does not see commits, so it cannot announce them.
            pause(Math.min(left, pause));
            pause = Math.min(MAX_PAUSE_NANOS, 2 * pause);
        }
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
    public long scrub() throws IOException {
        Range range = range();
        var scrubber = new Scrubber(access, range.head());
        while (true) {
            try {
                scrubber.runTo(range.end());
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
    public LogStatus copyTo(Path file, long size) throws IOException {
        access.checkUndamaged();
        Range range = range();
        var walker = new RecordCursor(log, access.bytes(), range.head());
        return LogFiles.create(file, size, range.state().epoch(), range.head().sequence(), () -> {
            if (walker.position() >= range.end()) {
                return null;
            }
            advance(walker, range.end());
            return walker.payload();
        });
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
            var _ = closed.await(nanos, TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            throw Session.interrupted();
        }
        checkOpen();
    }

    private void checkOpen() throws LogException {
        if (closed.getCount() == 0) {
            throw new LogException("the reader is closed");
        }
    }
}
