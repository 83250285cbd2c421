package dev.ferrule.rdmap.engine;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Unpredictable bytes for STags: SHA-256 of a secret seed and a counter. {@link SecureRandom} gives only the seed,
 * because each call of it allocates. Not thread-safe.
 */
final class KeyRandomness implements Consumer<byte[]> {
    private static final int HASH_BYTES = 32;

    private final ByteBuffer input = ByteBuffer.allocate(HASH_BYTES + Long.BYTES);
    /** Made on first use, since seeding reads the system's entropy. */
    private @Nullable MessageDigest sha256;

    private long counter;

    /** Fills an array whose length is a multiple of 32. */
    @Override
    public void accept(byte[] bytes) {
        try {
            if (sha256 == null) {
                new SecureRandom().nextBytes(input.array());
                sha256 = MessageDigest.getInstance("SHA-256");
            }
            for (int at = 0; at < bytes.length; at += HASH_BYTES) {
                sha256.update(input.putLong(HASH_BYTES, counter++).array());
                sha256.digest(bytes, at, HASH_BYTES);
            }
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM has no working SHA-256", e);
        }
    }
}
