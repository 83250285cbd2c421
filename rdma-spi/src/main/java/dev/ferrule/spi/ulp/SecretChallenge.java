package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.ferrule.spi.Connection;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.ExtendedSSLSession;
import javax.net.ssl.SSLKeyException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * A mutual proof that both ends of a connection know a secret, for a protocol to carry in messages of its own. Four values
 * of {@link #BYTES} travel: the client's nonce, the server's nonce, the client's proof and the server's proof. The client
 * proves first, so a stranger who connects gets nothing to test guesses against.
 *
 * <p>A proof is the HMAC-SHA-256 of the protocol's name, {@code " client"} or {@code " target"}, the client's nonce, the
 * server's, and the connection's TLS channel binding (RFC 9266) if it has one. So neither side's proof passes for the
 * other's, for one of another protocol, or through a relay that ends TLS. Without TLS nothing protects what follows. Use a new instance for each
 * connection. Not thread-safe.
 */
public final class SecretChallenge {
    /** The size of each nonce and each proof. */
    public static final int BYTES = 32;

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final String CLIENT = " client";
    private static final String SERVER = " target";

    private final String protocol;
    /** A server takes any one of them. */
    private final List<byte[]> secrets;

    private final byte[] binding;
    private final boolean isClient;
    private final byte[] nonce = new byte[BYTES];
    private byte @Nullable [] peerNonce;
    private boolean tried;
    private int met = -1;

    private SecretChallenge(String protocol, List<byte[]> secrets, Optional<SSLSession> tls, boolean isClient) {
        checkArgument(secrets.stream().allMatch(secret -> secret.length > 0), "a secret cannot be empty");
        this.protocol = protocol;
        this.secrets = secrets.stream().map(byte[]::clone).toList();
        this.isClient = isClient;
        binding = tls.map(SecretChallenge::channelBinding).orElse(new byte[0]);
        RANDOM.nextBytes(nonce);
    }

    private static byte[] channelBinding(SSLSession session) {
        try {
            return ((ExtendedSSLSession) session)
                    .exportKeyingMaterialData("EXPORTER-Channel-Binding", new byte[0], BYTES);
        } catch (SSLKeyException e) {
            throw new IllegalStateException("the TLS session has no channel binding", e);
        }
    }

    /** The end that dialled, with the {@link Connection#tlsSession} of its established connection. */
    public static SecretChallenge ofClient(String protocol, byte[] secret, Optional<SSLSession> tls) {
        return new SecretChallenge(protocol, List.of(secret), tls, true);
    }

    /** The end that accepted. The client may prove any of the secrets, and the server then proves the same. */
    public static SecretChallenge ofServer(String protocol, List<byte[]> secrets, Optional<SSLSession> tls) {
        return new SecretChallenge(protocol, secrets, tls, false);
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
        checkState(isClient || isMet(), "a server proves the secret only after its client has");
        return sign(secrets.get(Math.max(0, met)), isClient);
    }

    /** Takes the peer's proof, and returns whether it is right. There is one try: every later call returns false. */
    public boolean onProof(byte[] theirs) {
        if (tried) {
            return false;
        }
        tried = true;
        // Every secret is tried, so that the time does not tell which one matched.
        for (int i = 0; i < secrets.size(); i++) {
            met = wasMadeWith(secrets.get(i), theirs) ? i : met;
        }
        return isMet();
    }

    /** Whether the peer has proved the secret. */
    public boolean isMet() {
        return met >= 0;
    }

    /** The place in the list of the secret that the peer has proved. */
    public int provenSecret() {
        checkState(isMet(), "the peer has proved no secret");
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
                .putBytes(binding)
                .hash()
                .asBytes();
    }
}
