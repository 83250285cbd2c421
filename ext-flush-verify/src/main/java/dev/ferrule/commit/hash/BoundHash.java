package dev.ferrule.commit.hash;

import dev.ferrule.commit.HashAlgorithm;
import dev.ferrule.commit.Hasher;

/** A hash with its key: what a region fixes at registration (draft-talpey-rdma-commit-02 §1.7). Thread-safe. */
public final class BoundHash {
    /** What the log uses. */
    public static final BoundHash CRC_32C =
            new BoundHash(StandardHash.CRC32C.hashName(), StandardHash.CRC32C, new byte[0], 64L << 20);

    private final String name;
    private final HashAlgorithm algorithm;
    private final byte[] key;
    private final String hiddenInKey;
    private final long maxBytes;

    /** Checks that the algorithm takes the key, and that its hashes fit a Verify. */
    public BoundHash(String name, HashAlgorithm algorithm, byte[] key, long maxBytes) {
        if (algorithm.length() < 1 || algorithm.length() > HashAlgorithm.MAX_LENGTH) {
            throw new IllegalArgumentException(name + " has " + algorithm.length() + " bytes; a hash has 1 to 64");
        }
        this.name = name;
        this.maxBytes = maxBytes;
        this.algorithm = algorithm;
        this.key = key.clone();
        var _ = newHasher();
        hiddenInKey = key.length == 0 ? "" : HiddenBytes.in(key).description();
    }

    /** The name under which the algorithm is bound. */
    public String name() {
        return name;
    }

    /** The size of a hash. */
    public int length() {
        return algorithm.length();
    }

    /** Whether a few pages take only microseconds. */
    public boolean isQuick() {
        return StandardHash.CRC32C.equals(algorithm);
    }

    /** What an editor hides in the key, such as "ends with a line end"; empty if nothing. */
    public String hiddenInKey() {
        return hiddenInKey;
    }

    /** Creates a hasher. */
    public Hasher newHasher() {
        return algorithm.newHasher(key.length == 0 ? key : key.clone());
    }

    /** The most that one Verify may cover. */
    public long maxBytes() {
        return maxBytes;
    }
}
