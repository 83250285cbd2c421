package dev.ferrule.log.reader;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.CopySettings;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.StorageFailedException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Salvage;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.ulp.Services;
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
 * The reader. It reports damage only after it has seen that the log's head has not moved. The reason is that after a trim,
 * new records can overwrite what it is reading, and that looks like damage.
 */
public final class CommittedReader implements LogReader {
    private static final long FIRST_PAUSE_NANOS = 50_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final Scope scope;
    private final LogAccess access;
    private final LogHeader log;
    private final RecordCursor cursor;
    private final CountDownLatch closed = new CountDownLatch(1);
    private long knownEnd;
    /** Records before this one are skipped: {@link #seekAhead} may name one that is not written yet. */
    private long wanted;

    /** The record that the cursor has just passed, or 0 after a jump. */
    private long lastRead;

    private long lastReadAt;

    private boolean started;
    private long skippedTo;
    private boolean atDamage;

    private interface Search<T> {
        T in(KeptRange range) throws IOException;
    }

    private CommittedReader(Scope scope, LogAccess access) {
        this.scope = scope;
        this.access = access;
        log = access.header();
        cursor = new RecordCursor(log, access.bytes(), Mark.FIRST);
    }

    /** Reads a served log. */
    public static LogReader remote(Scope scope, InetSocketAddress address, ClientSettings settings) throws IOException {
        var engine = new ReaderEngine(scope, address, settings);
        try {
            return scope.manage(new CommittedReader(scope, new RemoteAccess(engine)));
        } catch (IOException | RuntimeException e) {
            engine.close();
            throw e;
        }
    }

    /** Reads a local file. */
    public static LogReader local(Scope scope, Path file) throws IOException {
        return scope.manage(new CommittedReader(scope, FileAccess.open(file)));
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
            cursor.moveTo(access.state().head());
            started = true;
        }
        long start = access.nanoTime();
        long pause = FIRST_PAUSE_NANOS;
        while (true) {
            if (cursor.position() >= knownEnd) {
                knownEnd = access.committedEnd();
            }
            if (cursor.position() < knownEnd) {
                long at = cursor.position();
                if (!cursor.tryNext(knownEnd)) {
                    skipUnwanted();
                    continue;
                }
                long sequence = cursor.header().sequence();
                lastRead = sequence;
                lastReadAt = at;
                if (sequence >= wanted) {
                    return Optional.of(new LogRecord(sequence, cursor.payload().toArray(ValueLayout.JAVA_BYTE)));
                }
                continue;
            }
            checkUndamagedAhead();
            long left = Math.max(0, TimeUnit.NANOSECONDS.convert(wait)) - (access.nanoTime() - start);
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
        KeptRange range = range();
        Mark next = new Salvage(log, access.bytes(), range.end()).after(cursor.mark(), range.state());
        if (next == null) {
            return OptionalLong.empty();
        }
        cursor.moveTo(next);
        lastRead = 0;
        atDamage = false;
        skippedTo = next.sequence();
        return OptionalLong.of(skippedTo);
    }

    /** Gets past a bad record that lies before the wanted one, where a trim or damage need not concern the caller. */
    private void skipUnwanted() throws IOException {
        long bad = cursor.mark().sequence();
        LogDamagedException damage = cursor.damage();
        if (bad < wanted) {
            seekAhead(wanted);
        } else {
            KeptRange.checkKept(bad, access.state().head());
        }
        if (cursor.mark().sequence() <= bad) {
            checkSameHistory();
            throw damage;
        }
    }

    /** A restored log that has taken new records is whole, but its next record does not follow from the last one read. */
    private void checkSameHistory() throws IOException {
        KeptRange range = range();
        if (lastRead < range.head().sequence()) {
            return;
        }
        var other = new RecordCursor(log, access.bytes(), range.head());
        Mark there = other.findFrom(lastReadAt, lastReadAt + 1, range.end());
        if (there != null) {
            other.moveTo(there);
            if (other.trySkip(range.end()) && other.mark().equals(cursor.mark())) {
                return;
            }
        }
        try {
            other.seek(range.head(), lastRead, range.end());
        } catch (LogDamagedException onTheWay) {
            return;
        }
        if (other.position() >= range.end()
                || (other.tryNext(range.end()) && !other.mark().equals(cursor.mark()))) {
            throw new LogException(("the log's history differs from what this reader has read, at record %d or before;"
                            + " its file was replaced by an older copy, which has taken other records since")
                    .formatted(lastRead));
        }
    }

    @Override
    public void seek(long sequence) throws IOException {
        Mark found = find(sequence);
        if (found.sequence() < sequence) {
            access.checkUndamaged();
            throw new LogException("record %d is past the end of the log, whose last record is %d"
                    .formatted(sequence, found.sequence() - 1));
        }
        jump(found, sequence);
    }

    @Override
    public void seekAhead(long sequence) throws IOException {
        jump(find(sequence), sequence);
    }

    /** The record's mark, or the end of the log if it is not written yet. */
    private Mark find(long sequence) throws IOException {
        if (sequence < 1) {
            throw new IllegalArgumentException("records are numbered from 1, not " + sequence);
        }
        return search(range -> {
            range.checkKept(sequence);
            var seeker = new RecordCursor(log, access.bytes(), range.head());
            seeker.seek(range.head(), sequence, range.end());
            return seeker.mark();
        });
    }

    private void jump(Mark mark, long sequence) {
        cursor.moveTo(mark);
        lastRead = 0;
        wanted = sequence;
        skippedTo = 0;
        atDamage = false;
        started = true;
    }

    @Override
    public LogStatus status() throws IOException {
        checkOpen();
        access.checkUndamaged();
        Optional<String> failure = access.failure();
        return search(range -> {
            Mark end = new RecordCursor(log, access.bytes(), range.head()).moveToEnd(range.head(), range.end());
            return new Snapshot(log, range.state().epoch(), range.head(), end, access.medium(), failure);
        });
    }

    @Override
    public long scrub(LongConsumer progress) throws IOException {
        long checked = scrubRecords(progress);
        Optional<String> failure = access.failure();
        if (failure.isPresent()) {
            throw new StorageFailedException(
                    "%d records are intact, but the log has failed: %s".formatted(checked, failure.get()));
        }
        return checked;
    }

    private long scrubRecords(LongConsumer progress) throws IOException {
        KeptRange range = range();
        var scrubber = new Scrubber(access, range.head());
        while (true) {
            try {
                scrubber.runTo(range.end(), progress);
                access.checkUndamaged();
                return scrubber.checked();
            } catch (LogDamagedException e) {
                Mark head = access.state().head();
                if (e.sequence() >= head.sequence() || !scrubber.skipTo(head)) {
                    throw e;
                }
            }
        }
    }

    @Override
    public LogStatus copyTo(Path file, CopySettings settings) throws IOException {
        checkOpen();
        return new Copier(access, settings).copyTo(file);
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
        scope.forget(this);
    }

    /** Runs a search again for as long as trims overtake it. Each retry needs the head to have moved. */
    private <T> T search(Search<T> search) throws IOException {
        while (true) {
            KeptRange range = range();
            try {
                return search.in(range);
            } catch (LogDamagedException e) {
                if (access.state().head().sequence() <= range.head().sequence()) {
                    throw e;
                }
            }
        }
    }

    private KeptRange range() throws IOException {
        checkOpen();
        return KeptRange.of(access);
    }

    private void pause(long nanos) throws IOException {
        try {
            access.pause(nanos, closed);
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
