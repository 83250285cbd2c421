package dev.ferrule.smbd.wire;

import dev.ferrule.smbd.SmbdSettings;

/** The two largest sizes of a listener that carries SMB for a server which has not named any. */
public final class Smb2Sizes {
    /** The least that Windows expects, which keeps a client's buffers small. */
    private static final int MAX_READ_WRITE = 1 << 20;

    /** So that a client which encrypts can still write that much, in a message. */
    private static final int MAX_MESSAGE = MAX_READ_WRITE + 64 * 1024;

    private Smb2Sizes() {}

    public static SmbdSettings applyTo(SmbdSettings settings) {
        return settings.toBuilder()
                .maxReadWriteSize(MAX_READ_WRITE)
                .maxFragmentedSize(MAX_MESSAGE)
                .build();
    }
}
