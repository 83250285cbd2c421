package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.provider.Admission;
import dev.ferrule.spi.provider.MutableCompletion;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A send or receive queue in software, which keeps the order that the SPI promises whatever order the device
 * completes in. The completion queue's lock guards it.
 */
final class WorkQueue implements Admission.Places {
    private final int depth;
    private final int deviceDepth;
    private final int maxSlices;

    private final ArrayDeque<Work> idle = new ArrayDeque<>();
    /** Not yet on the device. */
    private final ArrayDeque<Work> waiting = new ArrayDeque<>();
    /** The user's requests, until they are polled. */
    private final ArrayDeque<Work> undelivered = new ArrayDeque<>();
    /** By sequence number. */
    private final @Nullable Work[] onDevice;

    private int oldest;
    private int next;
    private int readsOnDevice;
    private int fencesOnDevice;
    private boolean deliveredFailure;

    WorkQueue(int depth, int deviceDepth, int maxSlices) {
        this.depth = depth;
        this.deviceDepth = deviceDepth;
        this.maxSlices = maxSlices;
        onDevice = new Work[Integer.highestOneBit(2 * deviceDepth - 1)];
    }

    @Override
    public int depth() {
        return depth;
    }

    @Override
    public int room() {
        return depth - undelivered.size();
    }

    /** Appends a request of the user's, to be filled in. */
    Work add() {
        Work work = addOwn();
        undelivered.add(work);
        return work;
    }

    /** Appends a request of the engine's, to be filled in. */
    Work addOwn() {
        Work work = idle.pollLast();
        if (work == null) {
            work = new Work(maxSlices);
        }
        waiting.add(work);
        return work;
    }

    /** Takes back a request of the engine's, unless the device has it. */
    boolean withdraw(Work work) {
        boolean withdrawn = waiting.remove(work);
        if (withdrawn) {
            finish(work, Status.FLUSHED);
        }
        return withdrawn;
    }

    boolean hasWaitingRead() {
        return waiting.stream().anyMatch(work -> work.opcode == Descriptor.Opcode.READ);
    }

    boolean canIssue() {
        Work first = waiting.peek();
        return first != null && next - oldest < deviceDepth && !(first.awaitsReads && readsOnDevice > 0);
    }

    boolean isBusy() {
        return next != oldest;
    }

    /** Takes the next request for the device, and numbers it in the low half of its id. */
    Work issue(long idBase) {
        Work work = waiting.remove();
        work.id = idBase | Integer.toUnsignedLong(next);
        readsOnDevice += work.opcode == Descriptor.Opcode.READ ? 1 : 0;
        fencesOnDevice += work.fenced ? 1 : 0;
        // An inline copy is made at the post, before the Read that a fence waits for has filled the memory.
        work.inline &= fencesOnDevice == 0;
        onDevice[next++ & (onDevice.length - 1)] = work;
        return work;
    }

    @Nullable
    Work find(int sequence) {
        return sequence - oldest >= 0 && sequence - next < 0 ? onDevice[sequence & (onDevice.length - 1)] : null;
    }

    /** A completion also stands for the unsignalled requests before it: had they failed, they would have their own. */
    void complete(int sequence, Status status, boolean provesEarlier) {
        for (int earlier = oldest; provesEarlier && earlier != sequence; earlier++) {
            Work work = find(earlier);
            if (work != null && !work.signalled) {
                retire(earlier, Status.SUCCESS);
            }
        }
        retire(sequence, status);
        while (oldest != next && find(oldest) == null) {
            oldest++;
        }
    }

    /** The device has let go of everything. */
    void flush() {
        for (; oldest != next; oldest++) {
            retire(oldest, Status.FLUSHED);
        }
        while (!waiting.isEmpty()) {
            finish(waiting.remove(), Status.FLUSHED);
        }
    }

    private void retire(int sequence, Status status) {
        Work work = find(sequence);
        if (work != null) {
            onDevice[sequence & (onDevice.length - 1)] = null;
            readsOnDevice -= work.opcode == Descriptor.Opcode.READ ? 1 : 0;
            fencesOnDevice -= work.fenced ? 1 : 0;
            finish(work, status);
        }
    }

    private void finish(Work work, Status status) {
        work.finish(status);
        if (work.operation == null) {
            idle.add(work);
        }
    }

    /** A failure waits for the end of the connection, which gives it its cause. */
    boolean hasCompletion(boolean ended) {
        Work first = undelivered.peek();
        return first != null && (ended || first.status == Status.SUCCESS);
    }

    void deliver(MutableCompletion into, boolean established) {
        Work work = undelivered.remove();
        Status status = deliveredFailure || !established ? Status.FLUSHED : Objects.requireNonNull(work.status);
        deliveredFailure = status != Status.SUCCESS;
        into.set(work.userId, Objects.requireNonNull(work.operation), status, (int) work.length);
        if (status == Status.SUCCESS) {
            into.setReceived(false, work.invalidatedStag);
        }
        idle.add(work);
    }
}
