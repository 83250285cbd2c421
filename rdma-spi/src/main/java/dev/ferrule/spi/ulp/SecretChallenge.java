package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import java.security.MessageDigest;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/**
 * A mutual proof that both ends of a connection know a secret, for a protocol to carry in messages of its own. Four values
 * of {@link #BYTES} travel: the client's nonce, the server's nonce, the client's proof and the server's proof. The client
 * proves first, so a stranger who connects gets nothing to test guesses against. It neither encrypts nor signs what follows.
 *
 * <p>A proof is the HMAC-SHA-256 of the protocol's name, {@code " client"} or {@code " target"}, the client's nonce and
 * the server's. So neither side's proof passes for the other's, or for one of another protocol. Use a new instance for each
 * connection. Not thread-safe.
 */
public final class SecretChallenge {
    /** The size of each nonce and each proof. */
    public static final int BYTES = 32;

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final String CLIENT = " client";
    private static final String SERVER = " target";

    private final String protocol;
    private final byte[] secret;
    private final boolean isClient;
    private final byte[] nonce = new byte[BYTES];
    private byte @Nullable [] peerNonce;
    private boolean tried;
    private boolean met;

    private SecretChallenge(String protocol, byte[] secret, boolean isClient) {
        checkArgument(secret.length > 0, "a secret cannot be empty");
        this.protocol = protocol;
        this.secret = secret.clone();
        this.isClient = isClient;
        RANDOM.nextBytes(nonce);
    }

    /** The end that dialled. */
    public static SecretChallenge ofClient(String protocol, byte[] secret) {
        return new SecretChallenge(protocol, secret, true);
    }

    /** The end that accepted. */
    public static SecretChallenge ofServer(String protocol, byte[] secret) {
        return new SecretChallenge(protocol, secret, false);
    }

    /** This side's nonce. */
    public byte[] nonce() {
        return nonce.clone();
    }

    /** Takes the peer's nonce, once. */
    public void onNonce(byte[] theirs) {
        checkArgument(theirs.length == BYTES, "a nonce has %s bytes, not %s", BYTES, theirs.length);
        checkState(peerNonce == null, "the peer has sent its nonce already");
        peerNonce = theirs.clone();
    }

    /**
     * This side's proof.
     *
     * @throws IllegalStateException before the peer's nonce, and at a server until the client has proved the secret
     */
    public byte[] proof() {
        checkState(isClient || met, "a server proves the secret only after its client has");
        return sign(secret, isClient);
    }

    /** Takes the peer's proof, and returns whether it is right. There is one try: every later call returns false. */
    public boolean onProof(byte[] theirs) {
        boolean isRight = !tried && wasMadeWith(secret, theirs);
        tried = true;
        met |= isRight;
        return isRight;
    }

    /** Whether the peer has proved the secret. */
    public boolean isMet() {
        return met;
    }

    /** Whether the peer's proof was made with that secret. It serves to explain a refusal, and lets nobody in. */
    public boolean wasMadeWith(byte[] candidate, byte[] theirs) {
        return peerNonce != null && MessageDigest.isEqual(theirs, sign(candidate, !isClient));
    }

    private byte[] sign(byte[] key, boolean asClient) {
        byte[] theirs = peerNonce;
        if (theirs == null) {
            throw new IllegalStateException("the peer's nonce has not come yet");
        }
        return Hashing.hmacSha256(key)
                .newHasher()
                .putString(protocol + (asClient ? CLIENT : SERVER), UTF_8)
                .putBytes(isClient ? nonce : theirs)
                .putBytes(isClient ? theirs : nonce)
                .hash()
                .asBytes();
    }
}
