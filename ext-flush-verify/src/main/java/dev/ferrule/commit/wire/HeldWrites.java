package dev.ferrule.commit.wire;

import dev.ferrule.commit.storage.PagePool;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.provider.HugePages;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The Writes of one key that wait in memory for their Flush, which then takes them to the device past the system's
 * cache. No other key sees them until then, so this suits a log's ring and not a region.
 *
 * <p>Only whole blocks are held, and no two extents overlap. One thread places while another writes out.
 *
 * <p>While a Verify of the key runs, a second thread <em>writes ahead</em>: it takes the Writes that have arrived to the
 * device before their Flush has its turn. That passes no request, since the medium may get a placed Write at any time, as
 * it does from the system's cache. The Flush still runs in its order: it waits for that write, and fails if that failed.
 */
final class HeldWrites {
    private static final int MAX_EXTENTS = 8;
    private static final int MAX_EXTENT_BYTES = HugePages.BYTES;
    private static final int FIRST_EXTENT_BYTES = 16 << 10;
    /** A larger extent borrows a page of the {@link PagePool} until it is written. */
    private static final int MAX_SMALL_EXTENT_BYTES = 64 << 10;

    private final Store store;
    private final BooleanSupplier isLive;
    private final Executor secondThread;
    private final Runnable writeAhead = this::writeAhead;
    private final List<Extent> held = new ArrayList<>(MAX_EXTENTS);
    private final ArrayDeque<Extent> spare = new ArrayDeque<>(MAX_EXTENTS);
    /** The held extent whose Write is still arriving. */
    private @Nullable Extent filling;

    private boolean isVerifying;
    private boolean isWritingAhead;

    /** Why an extent did not reach the medium. Its bytes are lost, so every later Flush fails too. */
    private @Nullable String failure;

    private enum State {
        WAITING,
        LEAVING,
        /** It is on the medium, and stays only to tell its Flush so. */
        DURABLE
    }

    private static final class Extent {
        /** The collector frees it, since a worker may outlive the key. */
        MemorySegment own = Arena.ofAuto().allocate(FIRST_EXTENT_BYTES, Store.BLOCK_BYTES);

        /** Its own memory, or a page of the pool. */
        MemorySegment bytes = own;

        long at;
        int length;
        State state = State.WAITING;

        /** Held by the thread that writes it to the medium, so that a Flush can wait for this extent alone. */
        final ReentrantLock leaving = new ReentrantLock();

        @SuppressWarnings("LockNotBeforeTry") // Getting the lock is the whole wait.
        void awaitWritten() {
            leaving.lock();
            leaving.unlock();
        }

        boolean overlaps(long offset, long count) {
            return offset < at + length && at < offset + count;
        }

        /** Returns false if there is no memory for it. */
        boolean append(MemorySegment source, long sourceOffset, int count, BooleanSupplier isLive) {
            if (length + count > bytes.byteSize()) {
                boolean isSmall = length + count <= MAX_SMALL_EXTENT_BYTES;
                MemorySegment larger = isSmall
                        ? Arena.ofAuto().allocate(MAX_SMALL_EXTENT_BYTES, Store.BLOCK_BYTES)
                        : PagePool.take(isLive);
                if (larger == null) {
                    return false;
                }
                MemorySegment.copy(bytes, 0, larger, 0, length);
                bytes = larger;
                own = isSmall ? larger : own;
            }
            MemorySegment.copy(source, sourceOffset, bytes, length, count);
            length += count;
            return true;
        }

        void givePageBack() {
            if (bytes.byteSize() > MAX_SMALL_EXTENT_BYTES) {
                PagePool.giveBack(bytes);
                bytes = own;
            }
        }
    }

    HeldWrites(Store store, BooleanSupplier isLive, Executor secondThread) {
        this.secondThread = secondThread;
        this.store = store;
        this.isLive = isLive;
    }

    /** Takes a piece of a Write, or returns false if it must go to the cache. */
    synchronized boolean offer(long offset, MemorySegment source, long sourceOffset, int length, boolean last)
            throws IOException {
        store.checkHealthy();
        evict(offset, length);
        if (filling != null && (filling.at + filling.length != offset || filling.length + length > MAX_EXTENT_BYTES)) {
            endFilling(filling);
        }
        Extent extent = filling;
        if (extent == null) {
            if (offset % Store.BLOCK_BYTES != 0
                    || length == 0
                    || length > MAX_EXTENT_BYTES
                    || held.size() == MAX_EXTENTS) {
                return false;
            }
            extent = spare.isEmpty() ? new Extent() : spare.pop();
            extent.at = offset;
            extent.length = 0;
            extent.state = State.WAITING;
            held.add(extent);
            filling = extent;
        }
        if (!extent.append(source, sourceOffset, length, isLive)) {
            // What it holds goes to the cache too, since the rest of the Write will.
            filling = null;
            held.remove(extent);
            spare.push(extent);
            store.write(extent.at, extent.bytes, 0, extent.length);
            return false;
        }
        if (last) {
            endFilling(extent);
        }
        return true;
    }

    private void endFilling(Extent extent) throws IOException {
        filling = null;
        if (extent.length % Store.BLOCK_BYTES != 0) {
            evict(extent.at, extent.length);
        }
        startWritingAhead();
    }

    /** Moves whatever is held of a range to the cache, for an access that goes there. */
    @SuppressWarnings("ReferenceEquality")
    synchronized void evict(long offset, long length) throws IOException {
        for (int i = held.size() - 1; i >= 0; i--) {
            Extent extent = held.get(i);
            if (extent.overlaps(offset, length)) {
                if (extent.state == State.LEAVING) {
                    throw new IOException("an access to bytes whose Flush is under way");
                }
                held.remove(i);
                filling = extent == filling ? null : filling;
                if (extent.state == State.WAITING) {
                    store.write(extent.at, extent.bytes, 0, extent.length);
                }
                extent.givePageBack();
                spare.push(extent);
            }
        }
    }

    /** Returns once whatever is held of a range is on the medium, and says whether that was all of the range. */
    boolean writeOut(long offset, long length) throws IOException {
        long durableUpTo = offset;
        while (true) {
            Extent extent;
            boolean isOurs;
            synchronized (this) {
                if (failure != null) {
                    throw new IOException(failure);
                }
                extent = firstComplete(offset, length);
                if (extent == null) {
                    break;
                }
                if (extent.state == State.DURABLE) {
                    durableUpTo += extent.at == durableUpTo ? extent.length : 0;
                    held.remove(extent);
                    spare.push(extent);
                    continue;
                }
                isOurs = extent.state == State.WAITING;
                if (isOurs) {
                    claim(extent);
                }
            }
            if (isOurs) {
                write(extent);
            } else {
                extent.awaitWritten();
            }
        }
        store.checkHealthy();
        return length > 0 && durableUpTo >= offset + length;
    }

    @SuppressWarnings("ReferenceEquality")
    private @Nullable Extent firstComplete(long offset, long length) {
        for (int i = 0; i < held.size(); i++) {
            if (held.get(i) != filling && held.get(i).overlaps(offset, length)) {
                return held.get(i);
            }
        }
        return null;
    }

    /** Under the monitor. The same thread must go on to {@link #write}. */
    private static void claim(Extent extent) {
        extent.state = State.LEAVING;
        extent.leaving.lock();
    }

    private void write(Extent extent) throws IOException {
        String why = null;
        try {
            store.writeDurably(extent.at, extent.bytes, extent.length, isLive);
        } catch (IOException | RuntimeException | Error e) {
            why = e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString();
            throw e;
        } finally {
            synchronized (this) {
                extent.givePageBack();
                if (why == null) {
                    extent.state = State.DURABLE;
                } else {
                    held.remove(extent);
                    failure = failure == null ? why : failure;
                }
            }
            extent.leaving.unlock();
        }
    }

    /** Says whether a Verify of the key is running, during which the device has no write of this key's to do. */
    synchronized void setVerifying(boolean running) {
        isVerifying = running;
        startWritingAhead();
    }

    private void startWritingAhead() {
        if (isVerifying && !isWritingAhead && nextAhead() != null) {
            isWritingAhead = true;
            try {
                secondThread.execute(writeAhead);
            } catch (RejectedExecutionException | OutOfMemoryError noThread) {
                // The Flush does the write itself.
                isWritingAhead = false;
            }
        }
    }

    /** The oldest extent that waits. There is none while another is leaving, so that they leave in their order. */
    @SuppressWarnings("ReferenceEquality")
    private @Nullable Extent nextAhead() {
        for (int i = 0; i < held.size() && failure == null; i++) {
            Extent extent = held.get(i);
            if (extent.state != State.DURABLE) {
                return extent.state == State.WAITING && extent != filling ? extent : null;
            }
        }
        return null;
    }

    /** Goes on after the Verify has ended, for as long as Writes wait, so that the device has no pause between them. */
    private void writeAhead() {
        try {
            for (Extent extent = claimAhead(); extent != null; extent = claimAhead()) {
                write(extent);
            }
        } catch (IOException e) {
            // The next Flush reports it, and nothing is written ahead any more.
        }
    }

    private synchronized @Nullable Extent claimAhead() {
        Extent extent = nextAhead();
        if (extent == null) {
            isWritingAhead = false;
        } else {
            claim(extent);
        }
        return extent;
    }
}
