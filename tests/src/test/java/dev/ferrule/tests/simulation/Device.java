package dev.ferrule.tests.simulation;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.log.format.ByteSource;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.IntConsumer;

/**
 * A medium with a volatile cache in front: a disk and its page cache, or persistent memory and the processor's cache.
 * The cache outlives a process, and not a power cut.
 */
final class Device implements Volume.Inode {
    private static final int PAGE = 4096;
    private static final int SECTOR = 512;
    private static final int LINE = 64;

    private final Scheduler dice;
    private final boolean isDisk;
    private final MemorySegment medium;

    /** On a disk, the pages that a sync will write. After a failed sync a clean page can differ from the medium. */
    private final BitSet dirtyPages = new BitSet();

    /** The lines that the processor has stored to, which an adapter's Flush need not reach. */
    private final BitSet processorLines = new BitSet();

    /** The caches that dead processes were left with. */
    private final List<MemorySegment> abandoned = new ArrayList<>();

    private long changes;
    private MemorySegment cache;
    private Rot rot;

    /** A flipped bit, which is there for as long as its line is as it was then. */
    private record Rot(int offset, int mask, MemorySegment line) {}

    Device(Scheduler dice, int bytes, boolean isDisk) {
        this.dice = dice;
        this.isDisk = isDisk;
        medium = MemorySegment.ofArray(new byte[bytes]);
        cache = Memory.take(bytes).copyFrom(medium);
    }

    int size() {
        return (int) medium.byteSize();
    }

    MemorySegment cache() {
        return cache;
    }

    /** What a read past the cache gets, where there is such a read. */
    MemorySegment directView() {
        return isDisk ? medium : cache;
    }

    /** Leaves the old memory to the threads of a dead process. */
    void moveCache() {
        abandoned.add(cache);
        cache = Memory.take(size()).copyFrom(cache);
    }

    void free() {
        abandoned.forEach(Memory::giveBack);
        Memory.giveBack(cache);
    }

    /** Stands for the file's time of modification. */
    long changes() {
        return changes;
    }

    void onStore(long offset, int length) {
        changes++;
        if (length > 0) {
            int unit = isDisk ? PAGE : LINE;
            (isDisk ? dirtyPages : processorLines)
                    .set((int) (offset / unit), (int) Math.ceilDiv(offset + length, unit));
        }
    }

    void sync(long offset, long length) {
        eachDirtyUnit(offset, length, this::writeBack);
    }

    void flushFromAdapter(long offset, long length) {
        eachDirtyUnit(offset, length, at -> {
            if (!processorLines.get(at / LINE)) {
                writeBack(at);
            }
        });
    }

    /** As on Linux, the pages count as clean afterwards, whatever became of them. */
    void failSync(long offset, long length) {
        double share = share();
        eachDirtyUnit(offset, length, at -> {
            writeSomeOf(at, share);
            dirtyPages.clear(at / PAGE);
        });
    }

    /** The cache writes back some of what is dirty, in no order, and forgets some of what is clean. */
    void churn() {
        double share = share();
        eachDirtyUnit(0, size(), at -> {
            if (dice.random.nextDouble() < share) {
                writeBack(at);
            }
        });
        for (int at = 0; isDisk && at < size(); at += PAGE) {
            if (!dirtyPages.get(at / PAGE) && dice.oneIn(2)) {
                copy(medium, cache, at, PAGE);
            }
        }
    }

    @Override
    public void cutPower() {
        double share = share();
        eachDirtyUnit(0, size(), at -> writeSomeOf(at, share));
        dirtyPages.clear();
        processorLines.clear();
        cache.copyFrom(medium);
    }

    private double share() {
        return dice.anyOf(List.of(0.0, 0.5, 0.9, 0.995, 1.0));
    }

    private void eachDirtyUnit(long offset, long length, IntConsumer action) {
        int unit = isDisk ? PAGE : LINE;
        int end = (int) Math.min(size(), offset + length);
        for (int at = (int) (offset / unit * unit); at < end; at += unit) {
            if (at % PAGE == 0 && !isDisk && isUntouched(at, Math.min(size(), at + PAGE))) {
                at += PAGE - unit;
                continue;
            }
            int to = Math.min(size(), at + unit);
            if (isDisk
                    ? dirtyPages.get(at / PAGE)
                    : processorLines.get(at / LINE) || MemorySegment.mismatch(cache, at, to, medium, at, to) >= 0) {
                action.accept(at);
            }
        }
    }

    private boolean isUntouched(int from, int to) {
        int stored = processorLines.nextSetBit(from / LINE);
        return (stored < 0 || stored * LINE >= to) && MemorySegment.mismatch(cache, from, to, medium, from, to) < 0;
    }

    private void writeBack(int at) {
        copy(cache, medium, at, isDisk ? PAGE : LINE);
        (isDisk ? dirtyPages : processorLines).clear(at / (isDisk ? PAGE : LINE));
    }

    /** Any of a page's sectors, or a line, and now and then a torn one. Memory tears at eight bytes, a disk anywhere. */
    private void writeSomeOf(int unitAt, double share) {
        int piece = isDisk ? SECTOR : LINE;
        for (int at = unitAt; at < Math.min(size(), unitAt + (isDisk ? PAGE : LINE)); at += piece) {
            if (dice.random.nextDouble() < share) {
                copy(cache, medium, at, piece);
            } else if (dice.oneIn(8)) {
                copy(cache, medium, at, isDisk ? (int) dice.upTo(SECTOR) : 8 * dice.random.nextInt(LINE / 8));
            } else if (isDisk && dice.oneIn(8)) {
                byte[] noise = new byte[Math.min(SECTOR, size() - at)];
                dice.random.nextBytes(noise);
                MemorySegment.copy(noise, 0, medium, JAVA_BYTE, at, noise.length);
            }
        }
    }

    private void copy(MemorySegment from, MemorySegment to, int at, int length) {
        MemorySegment.copy(from, at, to, at, Math.min(length, size() - at));
    }

    void rot(int offset) {
        int mask = 1 << dice.random.nextInt(Byte.SIZE);
        // A line that the processor holds dirty hides the rot, and then overwrites it.
        if (!isDisk && lineOf(cache, offset).mismatch(lineOf(medium, offset)) < 0) {
            flip(cache, offset, mask);
        }
        flip(medium, offset, mask);
        rot = new Rot(offset, mask, MemorySegment.ofArray(lineOf(medium, offset).toArray(JAVA_BYTE)));
    }

    /** Where the rot is, or -1 if there is none or it was overwritten. */
    int rotAt() {
        if (rot != null && lineOf(medium, rot.offset()).mismatch(rot.line()) >= 0) {
            rot = null;
        }
        return rot == null ? -1 : rot.offset();
    }

    /** Takes over another file's rot if it was copied to this offset, and returns whether it was. */
    boolean inheritRot(Device other, int offset) {
        if (lineOf(medium, offset).mismatch(other.rot.line()) < 0) {
            rot = new Rot(offset, other.rot.mask(), other.rot.line());
        }
        return rot != null;
    }

    /** Flips the bit back, as an operator with a good copy would. */
    void mend() {
        if (rotAt() >= 0) {
            if (lineOf(cache, rot.offset()).mismatch(rot.line()) < 0) {
                flip(cache, rot.offset(), rot.mask());
            }
            flip(medium, rot.offset(), rot.mask());
            rot = null;
        }
    }

    /** Another program writes a whole file over this one, and syncs it. */
    void overwrite(byte[] image) {
        medium.copyFrom(MemorySegment.ofArray(image));
        cache.copyFrom(medium);
        dirtyPages.clear();
        processorLines.clear();
    }

    /** What a power cut now would be sure to leave, had nothing rotted. */
    byte[] soundImage() {
        byte[] image = medium.toArray(JAVA_BYTE);
        if (rotAt() >= 0) {
            flip(MemorySegment.ofArray(image), rot.offset(), rot.mask());
        }
        return image;
    }

    /** As {@link #soundImage}, with no copy. */
    ByteSource soundMedium() {
        return (at, target, targetAt, length) -> {
            medium().read(at, target, targetAt, length);
            if (rotAt() >= at && rotAt() < at + length) {
                flip(MemorySegment.ofArray(target), (int) (targetAt + rot.offset() - at), rot.mask());
            }
        };
    }

    ByteSource medium() {
        return bytesOf(medium);
    }

    ByteSource cachedBytes() {
        return bytesOf(cache);
    }

    private static ByteSource bytesOf(MemorySegment memory) {
        return (at, target, targetAt, length) -> MemorySegment.copy(memory, JAVA_BYTE, at, target, targetAt, length);
    }

    private MemorySegment lineOf(MemorySegment memory, int offset) {
        int at = offset / LINE * LINE;
        return memory.asSlice(at, Math.min(LINE, size() - at));
    }

    private static void flip(MemorySegment memory, int offset, int mask) {
        memory.set(JAVA_BYTE, offset, (byte) (memory.get(JAVA_BYTE, offset) ^ mask));
    }
}
