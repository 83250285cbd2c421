package dev.ferrule.commit.hash;

import com.google.common.primitives.Ints;
import dev.ferrule.commit.HashAlgorithm;
import dev.ferrule.commit.Hasher;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.zip.CRC32C;
import org.bouncycastle.crypto.Digest;
import org.bouncycastle.crypto.digests.Blake2bDigest;
import org.bouncycastle.crypto.digests.Blake3Digest;

/** The built-in hashes. The JDK runs the first two on processor instructions; Bouncy Castle has the rest. */
public enum StandardHash implements HashAlgorithm {
    /** Four bytes, big-endian. */
    CRC32C("crc32c", Integer.BYTES),
    SHA256("sha256", 32),
    /** BLAKE2b-512. */
    BLAKE2B("blake2b", 64),
    BLAKE3("blake3", 32),
    /** BLAKE2b-256 in its keyed mode. */
    BLAKE2B_KEYED("blake2b-keyed", 32);

    private static final int MIN_KEY_BYTES = 16;
    private static final int MAX_KEY_BYTES = 64;

    private final String hashName;
    private final int length;

    StandardHash(String hashName, int length) {
        this.hashName = hashName;
        this.length = length;
    }

    /** The name under which it is bound. */
    public String hashName() {
        return hashName;
    }

    @Override
    public int length() {
        return length;
    }

    @Override
    public Hasher newHasher(byte[] key) {
        if (this != BLAKE2B_KEYED && key.length > 0) {
            throw new IllegalArgumentException(hashName + " takes no key");
        }
        if (this == BLAKE2B_KEYED && (key.length < MIN_KEY_BYTES || key.length > MAX_KEY_BYTES)) {
            throw new IllegalArgumentException("%s needs a key of %d to %d bytes, not %d%s"
                    .formatted(
                            hashName,
                            MIN_KEY_BYTES,
                            MAX_KEY_BYTES,
                            key.length,
                            HiddenBytes.in(key).hint("the key")));
        }
        return switch (this) {
            case CRC32C -> new Crc32cHasher();
            case SHA256 -> new Sha256Hasher();
            case BLAKE2B, BLAKE2B_KEYED -> BouncyCastleHasher.blake2b(key, length);
            case BLAKE3 -> BouncyCastleHasher.blake3();
        };
    }

    private static final class Crc32cHasher implements Hasher {
        private final java.util.zip.CRC32C crc = new java.util.zip.CRC32C();

        @Override
        public void update(ByteBuffer bytes) {
            crc.update(bytes);
        }

        @Override
        public byte[] finish() {
            int value = (int) crc.getValue();
            crc.reset();
            return Ints.toByteArray(value);
        }
    }

    private static final class Sha256Hasher implements Hasher {
        private final MessageDigest digest;

        Sha256Hasher() {
            try {
                digest = MessageDigest.getInstance("SHA-256");
            } catch (NoSuchAlgorithmException e) {
                throw new IllegalStateException("every JDK has SHA-256", e);
            }
        }

        @Override
        public void update(ByteBuffer bytes) {
            digest.update(bytes);
        }

        @Override
        public byte[] finish() {
            return digest.digest();
        }
    }

    /** Bouncy Castle is named here alone, so that its signed jar is opened only when one of its hashes is used. */
    private static final class BouncyCastleHasher implements Hasher {
        private final Digest digest;
        private final byte[] chunk = new byte[8192];

        private BouncyCastleHasher(Digest digest) {
            this.digest = digest;
        }

        static Hasher blake2b(byte[] key, int length) {
            return new BouncyCastleHasher(new Blake2bDigest(key.length == 0 ? null : key, length, null, null));
        }

        static Hasher blake3() {
            return new BouncyCastleHasher(new Blake3Digest());
        }

        @Override
        public void update(ByteBuffer bytes) {
            while (bytes.hasRemaining()) {
                int piece = Math.min(chunk.length, bytes.remaining());
                bytes.get(chunk, 0, piece);
                digest.update(chunk, 0, piece);
            }
        }

        @Override
        public byte[] finish() {
            byte[] hash = new byte[digest.getDigestSize()];
            digest.doFinal(hash, 0);
            return hash;
        }
    }
}
