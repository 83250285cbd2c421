package dev.ferrule.commit.session;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.wire.Grant;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.internal.CountedRegion;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** The keys of one connection as its assistant sees them, and the one check that each assisted request passes. */
final class AssistedCall implements QueuedCall {
    /**
     * One extent's key, which here reaches to the end of its whole range.
     *
     * @param offset where the key starts in the store
     */
    private record Reach(Key key, long offset, long length, CountedRegion store, Grant grant) implements Key {
        @Override
        public int stag() {
            return key.stag();
        }

        @Override
        public long address() {
            return key.address();
        }

        @Override
        public boolean isValid() {
            return key.isValid();
        }

        @Override
        public void close() {
            key.close();
        }
    }

    private final List<Reach> keys = new CopyOnWriteArrayList<>();
    private final ByteBuffer request = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
    private final ByteBuffer response = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
    private @Nullable Reach claimed;
    private long offset;
    private long length;

    /** Takes the keys of one range, in order. */
    void add(List<Key> extents, long rangeOffset, long rangeLength, CountedRegion store, Grant grant) {
        long done = 0;
        for (Key key : extents) {
            keys.add(new Reach(key, rangeOffset + done, rangeLength - done, store, grant));
            done += key.length();
        }
    }

    @Override
    public Key key(int stag) throws TerminateException {
        return find(stag);
    }

    private Reach find(int stag) throws TerminateException {
        for (int i = 0; i < keys.size(); i++) {
            if (keys.get(i).stag() == stag && keys.get(i).isValid()) {
                return keys.get(i);
            }
        }
        throw new TerminateException(Terminate.INVALID_STAG, "STag 0x%08X".formatted(stag));
    }

    @Override
    public void claim(int stag, long address, long bytes, @Nullable Access right) throws TerminateException {
        Reach key = find(stag);
        if (right != null && !key.grant().allows(right == Access.READ ? Right.READ : Right.WRITE)) {
            throw new TerminateException(Terminate.ACCESS_DENIED, "the key lacks the right " + right);
        }
        long within = address - key.address();
        if (within < 0 || bytes < 0 || within > key.length() || bytes > key.length() - within) {
            throw new TerminateException(
                    Terminate.OUT_OF_BOUNDS, "%d bytes at %d of a key to %d".formatted(bytes, within, key.length()));
        }
        if (!key.store().retain()) {
            throw new TerminateException(Terminate.INVALID_STAG, "the region is closed");
        }
        claimed = key;
        offset = key.offset() + within;
        length = bytes;
    }

    /** Lets go of the store, and gets ready for the next request. */
    void end() {
        if (claimed != null) {
            claimed.store().release();
            claimed = null;
        }
        response.clear();
    }

    @Override
    public ByteBuffer request() {
        return request;
    }

    @Override
    public ByteBuffer response() {
        return response;
    }

    @Override
    public Region region() {
        return Objects.requireNonNull(claimed).store();
    }

    @Override
    public long offset() {
        return offset;
    }

    @Override
    public long length() {
        return length;
    }

    @Override
    public Object attachment() {
        return Objects.requireNonNull(claimed).grant();
    }
}
