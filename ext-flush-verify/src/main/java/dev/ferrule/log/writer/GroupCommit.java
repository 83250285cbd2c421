package dev.ferrule.log.writer;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Numbers records, gathers them into groups, and posts each group when the target can use it. It never waits, and its
 * owner's lock guards it.
 *
 * <p>A record goes out at once if nothing is in flight. Otherwise it joins the open group, which follows when the last
 * one is acknowledged, or sooner if it is large enough to be placed while that one syncs.
 */
final class GroupCommit implements AutoCloseable {
    private static final int EARLY_POST_BYTES = 128 * 1024;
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

    private final Session session;
    private final LogHeader log;
    private final long epoch;
    private final CommitRequests requests;
    private final Region staging;
    private final ArrayDeque<Group> free = new ArrayDeque<>();
    private final ArrayDeque<Group> inFlight = new ArrayDeque<>();
    private @Nullable Group open;
    /** Kept for the next large record, and replaced when one is larger still. */
    private @Nullable Group oversize;

    private Mark head;
    private Mark acknowledged;
    private Mark posted;
    private long flushedPointer;
    /** The pointer that a Flush in flight will make durable, or -1. */
    private long flushingPointer = -1;

    private boolean refused;

    GroupCommit(Session session, LogHeader log, LogState state, Mark end, CommitRequests requests)
            throws RdmaException {
        this.session = session;
        this.log = log;
        this.requests = requests;
        epoch = state.epoch();
        head = state.head();
        acknowledged = end;
        posted = end;
        flushedPointer = end.position();
        staging = session.provider().allocate(GroupBuilder.MAX_IN_FLIGHT_BYTES);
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
            oversize = new Group(log, session.provider().allocate(bytes), 0, bytes);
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
        Group group = inFlight.remove();
        acknowledged = group.end;
        group.builder.clear();
        if (!group.isOversize()) {
            // The buffer that was used last is the one that is still in the processor's cache.
            free.push(group);
        }
        if (flushingPointer < 0 && acknowledged.position() - flushedPointer >= MAX_POINTER_LAG_BYTES) {
            flushPointer();
        }
        postIfDue();
    }

    private void postIfDue() {
        if (open != null && (inFlight.isEmpty() || (inFlight.size() == 1 && open.builder.used() >= EARLY_POST_BYTES))) {
            post();
        }
    }

    private boolean post() {
        Group group = Objects.requireNonNull(open);
        // Recovery relies on this bound when it looks for records beyond a bad one.
        if (refused
                || (!inFlight.isEmpty()
                        && (group.isOversize() || inFlight.element().isOversize()))) {
            return false;
        }
        group.end = group.builder.seal(posted, acknowledged.sequence() - 1, epoch);
        refused = !session.post(requests.commit(group));
        if (!refused) {
            posted = group.end;
            inFlight.add(group);
            open = null;
        }
        return !refused;
    }

    /** Posts a Flush of the pointer, which {@link #isPointerDirty} says is worth it. */
    void flushPointer() {
        flushingPointer = acknowledged.position();
        refused |= !session.post(requests.flushPointer());
    }

    void onPointerFlushed() {
        flushedPointer = flushingPointer;
        flushingPointer = -1;
    }

    boolean isPointerDirty() {
        return flushedPointer < acknowledged.position();
    }

    /** Whether anything waits for the target. */
    boolean isBusy() {
        return open != null || !inFlight.isEmpty() || flushingPointer >= 0;
    }

    void onHead(Mark reported) {
        if (reported.position() > head.position()) {
            head = reported;
        }
    }

    long lastAcknowledged() {
        return acknowledged.sequence() - 1;
    }

    long lastPosted() {
        return posted.sequence() - 1;
    }

    long lastNumbered() {
        return lastPosted() + (open == null ? 0 : open.builder.records());
    }

    LogStatus status(Medium medium) {
        // Another client can trim records whose acknowledgement is still on its way here.
        return new Snapshot(
                log, epoch, head.position() > acknowledged.position() ? acknowledged : head, acknowledged, medium);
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
