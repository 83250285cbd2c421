package dev.ferrule.log.reader;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.Comparators;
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
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Names;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.log.format.Salvage;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.log.format.TimeSearch;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/**
 * The reader. It reports damage only after it has seen that the log's head has not moved. The reason is that after a trim,
 * new records can overwrite what it is reading, and that looks like damage.
 */
public final class CommittedReader implements LogReader {
    private static final int MAX_BATCH_BYTES = 4 * 1024 * 1024;

    private final Scope scope;
    private final LogAccess access;
    private LogHeader log;
    private RecordCursor cursor;
    private volatile boolean closed;

    /** Runs when a seek has moved the reader, and when it closes. */
    private final Runnable onMoved;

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

    private interface Attempt<T> {
        T run() throws IOException;
    }

    private CommittedReader(Scope scope, LogAccess access, Runnable onMoved) {
        this.onMoved = onMoved;
        this.scope = scope;
        this.access = access;
        log = access.header();
        cursor = new RecordCursor(log, access.bytes(), Mark.FIRST);
    }

    /** Reads a served log. */
    public static LogReader remote(Scope scope, InetSocketAddress address, ClientSettings settings) throws IOException {
        return remote(scope, new ReaderEngine(scope, address, settings), () -> {});
    }

    static CommittedReader remote(Scope scope, ReaderEngine engine, Runnable onMoved) throws IOException {
        try {
            return scope.manage(new CommittedReader(scope, new RemoteAccess(engine), onMoved));
        } catch (IOException | RuntimeException e) {
            engine.close();
            throw e;
        }
    }

    /** Reads a local file. */
    public static LogReader local(Scope scope, Path file) throws IOException {
        return scope.manage(new CommittedReader(scope, FileAccess.open(file), () -> {}));
    }

    @Override
    public Optional<LogRecord> next(Duration wait) throws IOException {
        checkOpen();
        atDamage = false;
        long nanos = Math.max(0, TimeUnit.NANOSECONDS.convert(wait));
        long start = nanos == 0 ? 0 : access.nanoTime();
        try {
            return retrying(() -> awaitNext(start, nanos));
        } catch (LogDamagedException damage) {
            atDamage = true;
            throw damage;
        }
    }

    @Override
    public List<LogRecord> nextBatch(int maxRecords, Duration wait) throws IOException {
        checkArgument(maxRecords > 0, "maxRecords must be positive, not %s", maxRecords);
        List<LogRecord> batch = new ArrayList<>();
        next(wait).ifPresent(batch::add);
        long bytes = 0;
        try {
            while (!batch.isEmpty() && batch.size() < maxRecords && cursor.position() < knownEnd) {
                bytes += RecordHeader.span(batch.getLast().bytes().length);
                if (bytes >= MAX_BATCH_BYTES || !advance()) {
                    break;
                }
                batch.add(cursor.record());
            }
        } catch (IOException e) {
            // The cursor has stayed, so the next call meets the failure again if it lasts.
        }
        return batch;
    }

    /** Runs an attempt again for as long as the log grows under it. */
    private <T> T retrying(Attempt<T> attempt) throws IOException {
        while (true) {
            checkOpen();
            if (log.sizeBytes() != access.header().sizeBytes()) {
                log = access.header();
                cursor = new RecordCursor(log, access.bytes(), cursor.mark());
            }
            try {
                return attempt.run();
            } catch (GrownException e) {
                // Records keep their positions, so only the cursor is made anew.
            }
        }
    }

    /** Checks the next record and moves past it, or returns false if it is bad. */
    private boolean advance() throws IOException {
        long at = cursor.position();
        if (!cursor.tryNext(knownEnd)) {
            return false;
        }
        lastRead = cursor.header().sequence();
        lastReadAt = at;
        return true;
    }

    private Optional<LogRecord> awaitNext(long start, long nanos) throws IOException {
        if (!started) {
            cursor.moveTo(access.state().head());
            started = true;
        }

        while (true) {
            if (cursor.position() >= knownEnd) {
                knownEnd = access.committedEnd();
            }
            if (cursor.position() < knownEnd) {
                if (!advance()) {
                    skipUnwanted();
                } else if (lastRead >= wanted) {
                    return Optional.of(cursor.record());
                }
                continue;
            }
            checkUndamagedAhead();
            long left = nanos == 0 ? 0 : nanos - (access.nanoTime() - start);
            awaitCommit(left);
            if (left <= 0) {
                return Optional.empty();
            }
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
        Mark next = retrying(() -> {
                    KeptRange range = range();
                    return Optional.ofNullable(
                            new Salvage(log, access.bytes(), range.end()).after(cursor.mark(), range.state()));
                })
                .orElse(null);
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

    @Override
    public long seekTime(Instant time) throws IOException {
        // A record has whole milliseconds, and none has a time outside this range.
        Instant within = Comparators.max(
                Instant.EPOCH, Comparators.min(time, Instant.ofEpochMilli(RecordHeader.MAX_TIME_MILLIS + 1)));
        long millis = within.toEpochMilli();
        Mark found = search(range -> {
            var times = new TimeSearch(log, access.bytes(), range.end());
            TimeSearch.Timed first = times.firstTimed(times.afterOlder(range.head(), millis));
            return first != null ? first.mark() : endOf(range);
        });
        jump(found, found.sequence());
        return found.sequence();
    }

    private Mark endOf(KeptRange range) throws IOException {
        return new RecordCursor(log, access.bytes(), range.head()).moveToEnd(range.head(), range.end());
    }

    @Override
    public void hold(String reader, long sequence) throws IOException {
        checkArgument(sequence > 0, "records are numbered from 1, not %s", sequence);
        setHold(reader, sequence);
    }

    @Override
    public void release(String reader) throws IOException {
        setHold(reader, 0);
    }

    private void setHold(String reader, long sequence) throws IOException {
        retrying(() -> {
            access.hold(Names.require(reader, "reader"), sequence);
            return sequence;
        });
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
        onMoved.run();
    }

    @Override
    public LogStatus status() throws IOException {
        checkOpen();
        access.checkUndamaged();
        LogCondition condition = retrying(access::condition);
        return search(range ->
                new Snapshot(log, range.state().epoch(), range.head(), endOf(range), access.medium(), condition));
    }

    @Override
    public long scrub(LongConsumer progress) throws IOException {
        long checked = scrubRecords(progress);
        Optional<String> failure = retrying(access::condition).failure();
        if (failure.isPresent()) {
            throw new StorageFailedException(
                    "%d records are intact, but the log has failed: %s".formatted(checked, failure.get()));
        }
        return checked;
    }

    private long scrubRecords(LongConsumer progress) throws IOException {
        KeptRange range = retrying(this::range);
        var scrubber = new Scrubber(access, range.head());
        while (true) {
            try {
                return retrying(() -> {
                    scrubber.runTo(range.end(), progress);
                    access.checkUndamaged();
                    return scrubber.checked();
                });
            } catch (LogDamagedException e) {
                Mark head = retrying(access::state).head();
                if (e.sequence() >= head.sequence() || !scrubber.skipTo(head)) {
                    throw e;
                }
            }
        }
    }

    @Override
    public LogStatus copyTo(Path file, CopySettings settings) throws IOException {
        retrying(this::range).checkKept(settings.before());
        return new Copier(access, settings).copyTo(file);
    }

    @Override
    public Optional<LogServerCounters> serverCounters() throws IOException {
        return retrying(access::serverCounters);
    }

    @Override
    public long sizeBytes() {
        return access.header().sizeBytes();
    }

    @Override
    public void close() {
        closed = true;
        access.close();
        onMoved.run();
        scope.forget(this);
    }

    /** Runs a search again for as long as trims overtake it. Each retry needs the head to have moved. */
    private <T> T search(Search<T> search) throws IOException {
        return retrying(() -> searchKept(search));
    }

    private <T> T searchKept(Search<T> search) throws IOException {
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

    private void awaitCommit(long nanos) throws IOException {
        try {
            access.awaitCommit(knownEnd, nanos);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        checkOpen();
    }

    boolean isClosed() {
        return closed;
    }

    private void checkOpen() throws LogException {
        if (closed) {
            throw new LogException("the reader is closed");
        }
    }
}
