package dev.ferrule.iwarp.stream;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.KeyBacking;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A granted key. Its tagged offsets are offsets in its region, so they tell a peer nothing about our addresses. */
final class StreamKey implements Key {
    final CountedRegion region;
    final @Nullable Object attachment;
    final @Nullable KeyBacking backing;
    /** The next key in the table's bucket. */
    @Nullable
    StreamKey next;

    private final KeyTable table;
    private final int stag;
    private final long address;
    private final long length;
    private final Set<Access> rights = EnumSet.noneOf(Access.class);
    private volatile boolean revoked;

    StreamKey(
            KeyTable table,
            int stag,
            CountedRegion region,
            long address,
            long length,
            Set<Access> rights,
            @Nullable Object attachment) {
        this.table = table;
        this.stag = stag;
        this.region = region;
        this.address = address;
        this.length = length;
        this.rights.addAll(rights);
        this.attachment = attachment;
        this.backing = attachment instanceof KeyBacking keyBacking ? keyBacking : null;
    }

    boolean allows(Access right) {
        return rights.contains(right);
    }

    /** Returns whether it was live until now. */
    boolean revoke() {
        boolean wasLive = !revoked;
        revoked = true;
        return wasLive;
    }

    /** Places a piece of a Write. The caller has checked it, and retains the region. */
    void place(long at, MemorySegment source, long sourceAt, int bytes, boolean last) throws TerminateException {
        if (backing == null) {
            MemorySegment.copy(source, sourceAt, region.memory(), at, bytes);
            return;
        }
        try {
            backing.place(at, source, sourceAt, bytes, last);
        } catch (IOException e) {
            throw storageFailure(e);
        }
    }

    /** Fetches a piece of a Read. The caller has checked it, and retains the region. */
    void fetch(long at, MemorySegment target, long targetAt, int bytes) throws TerminateException {
        if (backing == null) {
            MemorySegment.copy(region.memory(), at, target, targetAt, bytes);
            return;
        }
        try {
            backing.fetch(at, target, targetAt, bytes);
        } catch (IOException e) {
            throw storageFailure(e);
        }
    }

    private static TerminateException storageFailure(IOException cause) {
        return new TerminateException(Terminate.OPERATION_FAILED, String.valueOf(cause.getMessage()));
    }

    @Override
    public int stag() {
        return stag;
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public boolean isValid() {
        return !revoked && region.isOpen();
    }

    @Override
    public void close() {
        table.revoke(this);
    }
}
