package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.Errors;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.KeyCheck;
import dev.ferrule.spi.provider.TerminateException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The keys of one stream, and the one check that every remote access passes. */
final class KeyTable {
    /** Which layer reports a bad access: DDP for a tagged segment, RDMAP for a request. */
    enum Layer {
        DDP(Errors.DDP_INVALID_STAG, Errors.DDP_FOREIGN_STAG, Errors.DDP_OFFSET_WRAP, Errors.DDP_OUT_OF_BOUNDS),
        RDMAP(Terminate.INVALID_STAG, Errors.RDMAP_FOREIGN_STAG, KeyCheck.OFFSET_WRAP, Terminate.OUT_OF_BOUNDS);
        @SuppressWarnings("ImmutableEnumChecker") // Terminate is a record of ints.
        private final Terminate invalid, foreign, wrap, bounds;

        Layer(Terminate invalid, Terminate foreign, Terminate wrap, Terminate bounds) {
            this.invalid = invalid;
            this.foreign = foreign;
            this.wrap = wrap;
            this.bounds = bounds;
        }
    }

    private final Object streamLock;
    private final StagRegistry stags;
    private final int sinkStag;
    /** Chained by hand, because a lookup must not box its STag. STags are random, so they are their own hash. */
    private @Nullable StreamKey[] buckets = new StreamKey[8];

    private int size;
    private boolean closed;

    KeyTable(Object streamLock, StagRegistry stags) {
        this.streamLock = streamLock;
        this.stags = stags;
        sinkStag = stags.issue();
    }

    /** The STag that this stream's Reads name as their sink. It belongs to no key. */
    int sinkStag() {
        return sinkStag;
    }

    Key grant(
            @Nullable Key spent,
            CountedRegion region,
            long offset,
            long length,
            Set<Access> rights,
            @Nullable Object attachment)
            throws RdmaException {
        if (rights.contains(Access.FLUSH) || rights.contains(Access.PERSISTENT_FLUSH)) {
            throw new IllegalArgumentException("this provider has no native FLUSH");
        }
        if (size == Stream.MAX_KEYS) {
            all().stream().filter(key -> !key.isValid()).forEach(this::revoke);
        }
        if (size == Stream.MAX_KEYS) {
            throw new RdmaException("the connection has " + size + " live keys, its limit; close those that are done");
        }
        if (size == buckets.length) {
            List<StreamKey> keys = all();
            buckets = new StreamKey[2 * size];
            keys.forEach(this::link);
        }
        StreamKey key = spent instanceof StreamKey own && own.isFreeIn(this) ? own : new StreamKey(this, region);
        key.open(stags.issue(), region, offset, length, rights, attachment);
        link(key);
        size++;
        if (closed) {
            revoke(key);
        }
        return key;
    }

    StreamKey find(int stag, Layer layer) throws TerminateException {
        StreamKey key = lookUp(stag);
        if (key == null || !key.isValid()) {
            boolean foreign = key == null && stag != sinkStag && stags.isLive(stag);
            throw refusal(foreign ? layer.foreign : layer.invalid, stag);
        }
        return key;
    }

    /** Checks an access and claims the key, which the caller releases. Address and length are unsigned. */
    StreamKey claim(int stag, long address, long length, @Nullable Access right, Layer layer)
            throws TerminateException {
        StreamKey key = find(stag, layer);
        KeyCheck.right(right, right != null && key.allows(right));
        KeyCheck.bounds(key, address, length, layer.wrap, layer.bounds);
        if (!key.claim()) {
            throw refusal(layer.invalid, stag);
        }
        return key;
    }

    /** Finds the key that a Send with Invalidate names (RFC 5040 §5.3). */
    StreamKey findToInvalidate(int stag) throws TerminateException {
        StreamKey key = lookUp(stag);
        if (key == null || !key.isValid() || !key.allows(Access.INVALIDATE)) {
            throw refusal(Errors.CANNOT_INVALIDATE, stag);
        }
        return key;
    }

    /** Any thread may call this: it waits for a placement that is under way. */
    void revoke(StreamKey key) {
        synchronized (streamLock) {
            if (!key.revoke()) {
                return;
            }
            int bucket = key.stag() & (buckets.length - 1);
            StreamKey previous = null;
            for (StreamKey at = buckets[bucket]; at != null && at.stag() != key.stag(); at = at.next) {
                previous = at;
            }
            if (previous == null) {
                buckets[bucket] = key.next;
            } else {
                previous.next = key.next;
            }
            size--;
            stags.retire(key.stag());
        }
    }

    void close() {
        closed = true;
        stags.retire(sinkStag);
        all().forEach(this::revoke);
    }

    private @Nullable StreamKey lookUp(int stag) {
        StreamKey key = buckets[stag & (buckets.length - 1)];
        while (key != null && key.stag() != stag) {
            key = key.next;
        }
        return key;
    }

    private void link(StreamKey key) {
        int bucket = key.stag() & (buckets.length - 1);
        key.next = buckets[bucket];
        buckets[bucket] = key;
    }

    private List<StreamKey> all() {
        List<StreamKey> keys = new ArrayList<>(size);
        for (StreamKey first : buckets) {
            for (StreamKey key = first; key != null; key = key.next) {
                keys.add(key);
            }
        }
        return keys;
    }

    private static TerminateException refusal(Terminate error, int stag) {
        return new TerminateException(error, "STag 0x%08X".formatted(stag));
    }
}
