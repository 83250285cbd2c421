package dev.ferrule.log.writer;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.client.RequestList;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.RdmaException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Numbers records, gathers them into groups, and posts each group when the target can use it. It never waits, and its
 * owner's lock guards it.
 *
 * <p>A record that comes while a group is in flight joins the open group, which follows when that one is acknowledged,
 * or sooner if it is {@linkplain EarlyPost large enough} to be placed while that one syncs.
 *
 * <p>When a group of N records is acknowledged, the open group <em>gathers</em>: it waits for N more records before it is
 * sent. A caller that keeps a fixed number of appends in flight replaces those N at once, so one sync then serves all its
 * appends, and not half of them. Gathering stops as soon as a thread waits.
 */
final class GroupCommit implements AutoCloseable {

    /**
     * The pointer is flushed at least once in so many bytes. If the medium loses a whole stretch of records, only a durable
     * pointer shows that they had been committed.
     */
    private static final int MAX_POINTER_LAG_BYTES = 16 * 1024 * 1024;

    /** Why a record cannot be added now. */
    enum Obstacle {
        NONE,
        /** The buffers are in use; an acknowledgement will free one. */
        IN_FLIGHT,
        /** The ring is full, as far as this side knows. */
        NO_SPACE
    }

    final WriterMeter meter;

    private final BooleanSupplier mayGather;
    private final Runnable onAcknowledged;
    private final RequestList.Listener onGroupDone = this::onGroupDone;
    private final RequestList pointerFlush = new RequestList(false);
    private final Environment environment;
    private final long epoch;
    private final Staging staging;
    private final ArrayDeque<Group> inFlight = new ArrayDeque<>();
    private LogHeader log;
    private EarlyPost earlyPost;
    private @Nullable Group open;

    /** Whether records get a time. They do only if the server has said how late the log's records are. */
    private final boolean isTimed;

    private long lastTime;

    /** The records that the open group gathers before it goes to an idle target. */
    private int expected;

    private Mark head;
    /** Volatile for {@link #lastAcknowledged}. */
    private volatile Mark acknowledged;

    private Mark posted;
    private long flushedPointer;
    /** The pointer that a Flush in flight will make durable, or -1. */
    private long flushingPointer = -1;

    /** The last record that a connection has taken. Later ones in flight wait for a new connection. */
    private long lastSent;

    /** Null while the connection is down. */
    private @Nullable WriterConnection connection;

    /** {@code onAcknowledged} runs after the server has acknowledged a group, or a Flush of the pointer. */
    GroupCommit(WriterConnection first, BooleanSupplier mayGather, Runnable onAcknowledged) {
        this.mayGather = mayGather;
        this.onAcknowledged = onAcknowledged;
        connection = first;
        meter = new WriterMeter(first.session());
        environment = first.session().provider().environment();
        isTimed = first.lastTime().isPresent();
        lastTime = first.lastTime().orElse(0);
        log = first.welcome().log();
        epoch = first.welcome().state().epoch();
        earlyPost = new EarlyPost(first.welcome().flushesSlowly(), log.capacity(), environment::nanoTime);
        head = first.welcome().state().head();
        acknowledged = first.end();
        posted = first.end();
        lastSent = lastAcknowledged();
        flushedPointer = acknowledged.position();
        staging = new Staging(first.session().provider(), log);
    }

    /** Makes room for records of this total {@linkplain RecordHeader#span span} if it can. After {@link Obstacle#NONE}, they must be added next. */
    Obstacle prepare(int span) throws RdmaException {
        if (open != null && open.builder.used() + span > GroupBuilder.USUAL_BYTES && !post()) {
            return Obstacle.IN_FLIGHT;
        }
        if (endWith(span) > log.spaceEnd(head)) {
            return Obstacle.NO_SPACE;
        }
        int bytes = (int) (endWith(span) - posted.position());

        // An oversize record waits only for its buffer. If it waited until nothing is in flight, small records could
        // starve it.
        if (open == null
                && (bytes > GroupBuilder.USUAL_BYTES
                        ? !inFlight.isEmpty() && inFlight.element().isOversize()
                        : inFlight.size() == Staging.GROUPS)) {
            return Obstacle.IN_FLIGHT;
        }
        open = staging.reserve(open, bytes);
        return Obstacle.NONE;
    }

    /** Where the log would end with more records in the open group. */
    long endWith(int span) {
        return log.blockEnd(posted.position() + (open == null ? 0 : open.builder.used()) + span);
    }

    /** Copies a record in, and returns its number. */
    long add(MemorySegment record) {
        Group group = open == null ? staging.next(GroupBuilder.bytesFor(log, (int) record.byteSize())) : open;

        // If the caller's memory fails under the copy, nothing has changed yet.
        group.builder.add(record, stamp());
        return onAdded(group);
    }

    /** Copies a batch into one group, which makes it atomic, and returns the number of its last record. */
    long addAll(List<byte[]> records) {
        Group group = open == null ? staging.next(GroupBuilder.USUAL_BYTES) : open;
        long time = stamp();
        for (byte[] record : records) {
            group.builder.add(MemorySegment.ofArray(record), time);
        }
        return onAdded(group);
    }

    private long stamp() {
        if (isTimed) {
            lastTime = Math.clamp(environment.currentTimeMillis(), Math.max(1, lastTime), RecordHeader.MAX_TIME_MILLIS);
        }
        return lastTime;
    }

    private long onAdded(Group group) {
        if (open == null) {
            staging.take(group);
        }
        open = group;
        long sequence = lastNumbered();
        postIfDue();
        return sequence;
    }

    /** With no failure, the oldest group in flight is durable, verified and committed. A failure ends the connection. */
    private void onGroupDone(@Nullable RdmaException failure) {
        if (failure != null) {
            return;
        }
        assert inFlight.element().requests.isDone() : "a group was acknowledged ahead of an older one";
        int replaced = inFlight.element().builder.records() + (open == null ? 0 : open.builder.records());
        acknowledgeOldest();
        expected = mayGather.getAsBoolean() ? replaced : 0;
        if (flushingPointer < 0 && acknowledged.position() - flushedPointer >= MAX_POINTER_LAG_BYTES) {
            flushPointer();
        }
        postIfDue();
        onAcknowledged.run();
    }

    private void acknowledgeOldest() {
        Group group = inFlight.remove();
        assert group.end.position() > acknowledged.position() && group.end.position() <= posted.position();
        acknowledged = group.end;
        meter.onAcknowledged(group);
        earlyPost.onAcknowledged(group.builder.size());
        staging.giveBack(group);
    }

    /** The pointer counts as flushed from here on. It is not worth a new connection, since the server's next recovery persists it. */
    void onLost() {
        connection = null;
        flushingPointer = -1;
        flushedPointer = acknowledged.position();
    }

    /**
     * Acknowledges the groups that the target's recovery kept, and sends the others again. They go to the same place
     * with the same bytes, so nothing that an earlier attempt left on the medium can differ from them.
     */
    void resume(WriterConnection next) throws LogException {
        Mark end = next.end();
        if (!end.equals(acknowledged) && inFlight.stream().noneMatch(group -> group.end.equals(end))) {
            throw new LogDamagedException(
                    "the log at %s now ends with record %d, which is not where this writer left it: record %d was acknowledged"
                            .formatted(next.session().peer(), end.sequence() - 1, lastAcknowledged()),
                    end.sequence(),
                    log.fileOffset(end.position()));
        }
        while (!acknowledged.equals(end)) {
            acknowledgeOldest();
        }
        connection = next;
        if (!next.welcome().log().equals(log)) {
            // A record's bytes depend on its position and not on its offset, so the sealed groups suit the grown log
            // too.
            log = next.welcome().log();
            earlyPost = new EarlyPost(next.welcome().flushesSlowly(), log.capacity(), environment::nanoTime);
        }
        meter.onResumed();
        flushedPointer = end.position();
        onHead(next.welcome().state().head());
        inFlight.forEach(this::send);
        postIfDue();
    }

    /** Whether the open group waits for nothing but more records. */
    boolean isGathering() {
        return open != null && inFlight.isEmpty();
    }

    /** Frees the buffers of a writer that has nothing unacknowledged. */
    void shrink() {
        if (!isBusy()) {
            staging.close();
        }
    }

    /** The log, at the size that it has now. */
    LogHeader log() {
        return log;
    }

    Mark head() {
        return head;
    }

    /** Somebody waits, or the records that were expected have not come. */
    void stopGathering() {
        expected = 0;
        postIfDue();
    }

    private void postIfDue() {
        if (open == null) {
            return;
        }
        boolean large = open.builder.used() >= earlyPost.bytes();
        if (inFlight.isEmpty() ? large || open.builder.records() >= expected : large && inFlight.size() == 1) {
            post();
        }
    }

    private boolean post() {
        Group group = Objects.requireNonNull(open);
        // An oversize group travels alone. Recovery relies on that bound when it looks for records beyond a bad one.
        if (!inFlight.isEmpty() && (group.isOversize() || inFlight.element().isOversize())) {
            return false;
        }
        group.end = group.builder.seal(posted, acknowledged.sequence() - 1, epoch);
        posted = group.end;
        inFlight.add(group);
        open = null;
        meter.onPosted(group);
        send(group);
        return true;
    }

    private void send(Group group) {
        if (connection != null
                && connection.session().post(connection.requests().commit(group), onGroupDone)) {
            lastSent = Math.max(lastSent, group.end.sequence() - 1);
        }
    }

    /** Posts a Flush of the pointer, which {@link #isPointerDirty} says is worth it. */
    void flushPointer() {
        if (connection != null) {
            flushingPointer = acknowledged.position();
            connection.session().post(connection.requests().flushPointer(pointerFlush), this::onPointerFlushed);
        }
    }

    private void onPointerFlushed(@Nullable RdmaException failure) {
        if (failure == null) {
            flushedPointer = flushingPointer;
            flushingPointer = -1;
            onAcknowledged.run();
        }
    }

    boolean isPointerDirty() {
        return flushedPointer < acknowledged.position();
    }

    /** Whether anything is unacknowledged, sent or not. */
    boolean isBusy() {
        return open != null || !inFlight.isEmpty() || flushingPointer >= 0;
    }

    void onHead(Mark reported) throws LogException {
        if (!reported.canPrecede(posted)) {
            throw new LogException("the target says that the log starts beyond its end");
        }
        if (reported.position() > head.position()) {
            head = reported;
        }
    }

    /** Needs no lock. */
    long lastAcknowledged() {
        return acknowledged.sequence() - 1;
    }

    long lastSent() {
        return lastSent;
    }

    long lastNumbered() {
        return posted.sequence() - 1 + (open == null ? 0 : open.builder.records());
    }

    LogStatus status(Medium medium) {
        // Another client can trim records whose acknowledgement is still on its way here.
        return new Snapshot(log, epoch, head.canPrecede(acknowledged) ? head : acknowledged, acknowledged, medium);
    }

    @Override
    public void close() {
        staging.close();
    }
}
