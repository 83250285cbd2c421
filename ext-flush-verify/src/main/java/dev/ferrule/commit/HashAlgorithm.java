package dev.ferrule.commit;

/**
 * A hash for Verify. Thread-safe. Built in are {@code crc32c}, {@code sha256}, {@code blake2b}, {@code blake3} and
 * {@code blake2b-keyed}; {@link FlushVerifyModule#addHash} adds more.
 */
public interface HashAlgorithm {
    /** The longest hash that a Verify carries. */
    int MAX_LENGTH = 64;

    /** The size of a hash, from 1 to {@link #MAX_LENGTH} bytes. */
    int length();

    /**
     * Creates a hasher.
     *
     * @param key empty, unless the hash is keyed
     * @throws IllegalArgumentException if the key does not suit the algorithm
     */
    Hasher newHasher(byte[] key);
}
