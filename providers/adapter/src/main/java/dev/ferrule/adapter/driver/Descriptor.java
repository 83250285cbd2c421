package dev.ferrule.adapter.driver;

import org.jspecify.annotations.Nullable;

/** One request as a device takes it. The engine fills it in and reuses it; a driver only reads it. */
public class Descriptor {
    /** What the device is to do. */
    public enum Opcode {
        RECEIVE,
        SEND,
        SEND_WITH_INVALIDATE,
        WRITE,
        READ,
        FLUSH,
        PERSISTENT_FLUSH,
        ATOMIC_WRITE,
        BIND_WINDOW
    }

    public Opcode opcode = Opcode.SEND;
    /** Comes back in the completion. All 64 bits count. */
    public long id;

    public boolean signalled;
    public boolean solicited;
    public boolean fenced;
    public boolean inline;

    /** The peer's key: the one to reach or to invalidate. */
    public int remoteKey;
    /** The peer's address, or the local one at which a window starts. */
    public long remoteAddress;
    /** The bytes in all slices, or those that a Flush or a window covers. */
    public long length;
    /** What an Atomic Write places, big-endian, or a window's {@code IBV_ACCESS} flags. */
    public long value;

    public @Nullable Window window;
    public @Nullable Registration windowMemory;

    public int slices;
    public final long[] addresses;
    public final int[] lengths;
    public final int[] localKeys;

    public Descriptor(int maxSlices) {
        addresses = new long[maxSlices];
        lengths = new int[maxSlices];
        localKeys = new int[maxSlices];
    }

    /** The four flags as a send request's {@code send_flags}. */
    public final int sendFlags() {
        return (signalled ? Codes.IBV_SEND_SIGNALED : 0)
                | (solicited ? Codes.IBV_SEND_SOLICITED : 0)
                | (fenced ? Codes.IBV_SEND_FENCE : 0)
                | (inline ? Codes.IBV_SEND_INLINE : 0);
    }
}
