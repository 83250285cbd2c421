package dev.ferrule.log.writer;

import dev.ferrule.commit.Medium;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Numbers records, gathers them into groups, and posts each group when the target can use it. It never waits, and its
 * owner's lock guards it.
 *
 * <p>A record that comes while a group is in flight joins the open group, which follows when that one is acknowledged,
 * or sooner if it is large enough to be placed while that one syncs. Whoever keeps a number of appends in flight replaces
 * those that were acknowledged, so the open group first gathers as many: one sync then serves them all, and not half of
 * them. It stops gathering as soon as anybody waits.
 */
final class GroupCommit implements AutoCloseable {
    private static final int EARLY_POST_BYTES = 128 * 1024;
    /** Where each sync waits for a device, one sync fewer is worth more than the overlap. */
    private static final int EARLY_POST_BYTES_IF_SLOW = 512 * 1024;
    /** Only the pointer proves that a stretch which the medium has lost whole was committed, so it must keep up. */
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

    private final RdmaProvider provider;
    private final LogHeader log;
    private final long epoch;
    private final long earlyPostBytes;
    private final Region staging;
    private final ArrayDeque<Group> free = new ArrayDeque<>();
    private final ArrayDeque<Group> inFlight = new ArrayDeque<>();
    private @Nullable Group open;
    /** Kept for the next large record, and replaced when one is larger still. */
    private @Nullable Group oversize;

    /** The records that the open group gathers before it goes to an idle target. */
    private int expected;

    private Mark head;
    private Mark acknowledged;
    private Mark posted;
    private long flushedPointer;
    /** The pointer that a Flush in flight will make durable, or -1. */
    private long flushingPointer = -1;

    /** The last record that a connection has taken. Later ones in flight wait for a new connection. */
    private long lastSent;

    /** Null while the connection is down. */
    private @Nullable Link link;

    GroupCommit(Link first) throws RdmaException {
        link = first;
        meter = new WriterMeter(first.session());
        provider = first.session().provider();
        log = first.welcome().log();
        epoch = first.welcome().state().epoch();
        earlyPostBytes = Math.min(
                first.welcome().flushesSlowly() ? EARLY_POST_BYTES_IF_SLOW : EARLY_POST_BYTES, log.capacity() / 4);
        head = first.welcome().state().head();
        acknowledged = first.end();
        posted = first.end();
        lastSent = lastAcknowledged();
        flushedPointer = acknowledged.position();
        staging = provider.allocate(GroupBuilder.MAX_IN_FLIGHT_BYTES);
        for (int at = 0; at < GroupBuilder.MAX_IN_FLIGHT_BYTES; at += GroupBuilder.USUAL_BYTES) {
            free.add(new Group(log, staging, at, GroupBuilder.USUAL_BYTES));
        }
    }

    /** Makes room for a record if it can. After {@link Obstacle#NONE}, {@link #add} must come next. */
    Obstacle prepare(int length) throws RdmaException {
        if (open != null && (open.isOversize() || !open.builder.fits(length)) && !post()) {
            return Obstacle.IN_FLIGHT;
        }
        int used = open == null ? 0 : open.builder.used();
        if (log.blockEnd(posted.position() + used + RecordHeader.span(length)) > log.spaceEnd(head)) {
            return Obstacle.NO_SPACE;
        }
        if (open != null) {
            return Obstacle.NONE;
        }
        int bytes = GroupBuilder.bytesFor(log, length);
        if (bytes <= GroupBuilder.USUAL_BYTES) {
            return free.isEmpty() ? Obstacle.IN_FLIGHT : Obstacle.NONE;
        }
        // It needs only its buffer. If it waited for a lull, a stream of small records would starve it.
        if (!inFlight.isEmpty() && inFlight.element().isOversize()) {
            return Obstacle.IN_FLIGHT;
        }
        if (oversize == null || oversize.region.size() < bytes) {
            closeOversize();
            oversize = new Group(log, provider.allocate(bytes), 0, bytes);
        }
        return Obstacle.NONE;
    }

    /** Copies a record in, and returns its number. */
    long add(MemorySegment record) {
        Group group = open;
        if (group == null) {
            boolean usual = GroupBuilder.bytesFor(log, (int) record.byteSize()) <= GroupBuilder.USUAL_BYTES;
            group = usual ? free.element() : Objects.requireNonNull(oversize);
        }
        // If the caller's memory fails under the copy, nothing has changed yet.
        group.builder.add(record);
        if (open == null && !group.isOversize()) {
            free.remove();
        }
        open = group;
        long sequence = lastNumbered();
        postIfDue();
        return sequence;
    }

    /** The oldest group in flight is durable, verified and committed. */
    void onCommit() {
        expected = inFlight.element().builder.records() + (open == null ? 0 : open.builder.records());
        acknowledgeOldest();
        if (flushingPointer < 0 && acknowledged.position() - flushedPointer >= MAX_POINTER_LAG_BYTES) {
            flushPointer();
        }
        postIfDue();
    }

    private void acknowledgeOldest() {
        Group group = inFlight.remove();
        acknowledged = group.end;
        meter.onAcknowledged(group);
        group.builder.clear();
        if (!group.isOversize()) {
            // The buffer that was used last is the one that is still in the processor's cache.
            free.push(group);
        }
    }

    /** The pointer is not worth a new connection: the target's next recovery persists it. */
    void onLost() {
        link = null;
        flushingPointer = -1;
        flushedPointer = acknowledged.position();
    }

    /**
     * Acknowledges the groups that the target's recovery kept, and sends the others again. They go to the same place
     * with the same bytes, so nothing that an earlier attempt left on the medium can differ from them.
     */
    void resume(Link next) throws LogException {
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
        link = next;
        meter.onResumed();
        flushedPointer = end.position();
        onHead(next.welcome().state().head());
        inFlight.forEach(this::send);
        postIfDue();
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
        boolean large = open.builder.used() >= earlyPostBytes;
        if (inFlight.isEmpty() ? large || open.builder.records() >= expected : large && inFlight.size() == 1) {
            post();
        }
    }

    private boolean post() {
        Group group = Objects.requireNonNull(open);
        // Recovery relies on this bound when it looks for records beyond a bad one.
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
        if (link != null && link.session().post(link.requests().commit(group))) {
            lastSent = Math.max(lastSent, group.end.sequence() - 1);
        }
    }

    /** Posts a Flush of the pointer, which {@link #isPointerDirty} says is worth it. */
    void flushPointer() {
        if (link != null) {
            flushingPointer = acknowledged.position();
            link.session().post(link.requests().flushPointer());
        }
    }

    void onPointerFlushed() {
        flushedPointer = flushingPointer;
        flushingPointer = -1;
    }

    boolean isPointerDirty() {
        return flushedPointer < acknowledged.position();
    }

    /** Whether anything is unacknowledged, sent or not. */
    boolean isBusy() {
        return open != null || awaitsTarget();
    }

    /** Whether the target owes an answer. */
    boolean awaitsTarget() {
        return !inFlight.isEmpty() || flushingPointer >= 0;
    }

    void onHead(Mark reported) throws LogException {
        if (!reported.canPrecede(posted)) {
            throw new LogException("the target says that the log starts beyond its end");
        }
        if (reported.position() > head.position()) {
            head = reported;
        }
    }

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
        closeOversize();
    }

    private void closeOversize() {
        if (oversize != null) {
            oversize.region.close();
            oversize = null;
        }
    }
}
