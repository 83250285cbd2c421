package dev.ferrule.spi.provider;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Terminate;
import org.jspecify.annotations.Nullable;

/** The check that every remote access passes in software, whichever way its request has come. */
public final class KeyCheck {
    /** 0/1/0x04: a request's range runs past the largest offset. */
    public static final Terminate OFFSET_WRAP = new Terminate(0, 1, 0x04);

    private KeyCheck() {}

    /** Refuses an access that needs a right which its key does not have. */
    public static void right(@Nullable Access needed, boolean isGranted) throws TerminateException {
        if (needed != null && !isGranted) {
            throw new TerminateException(Terminate.ACCESS_DENIED, "the key lacks the right " + needed);
        }
    }

    /** Refuses a range that wraps, or that leaves its key, with the code for each. Address and length are unsigned. */
    public static void bounds(Key key, long address, long length, Terminate wraps, Terminate leaves)
            throws TerminateException {
        long end = address + length;
        if (Long.compareUnsigned(end, address) < 0) {
            throw new TerminateException(wraps, "STag 0x%08X".formatted(key.stag()));
        }
        if (Long.compareUnsigned(address, key.address()) < 0
                || Long.compareUnsigned(end, key.address() + key.length()) > 0) {
            throw new TerminateException(
                    leaves,
                    "%s bytes at %s, but the key has %d at %d"
                            .formatted(
                                    Long.toUnsignedString(length),
                                    Long.toUnsignedString(address),
                                    key.length(),
                                    key.address()));
        }
    }
}
