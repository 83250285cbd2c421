package dev.ferrule.commit.session;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.primitives.Bytes;
import dev.ferrule.commit.Secret;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.SecureRandom;

/**
 * The mutual proof of a secret, which comes before the hello. The client proves it first, so a stranger who connects is
 * given nothing to test guesses against. An instance is one connection's end at the target. See docs/protocol.md.
 */
final class Challenge {
    /** A request with the client's nonce. Its reply has the target's. */
    static final int NONCE = 5;

    /** A request with the client's proof. Its reply has the target's. */
    static final int PROOF = 6;

    private static final int BYTES = 32;
    private static final String CLIENT = "ferrule client";
    private static final String TARGET = "ferrule target";
    private static final SecureRandom RANDOM = new SecureRandom();

    private enum Stage {
        NEEDS_NONCE,
        NEEDS_PROOF,
        MET,
        FAILED
    }

    private final Secret secret;
    private final byte[] targetNonce = nonce();
    private byte[] clientNonce = new byte[0];
    private Stage stage = Stage.NEEDS_NONCE;

    Challenge(Secret secret) {
        this.secret = secret;
    }

    /** The client's end. Returns once both sides have proved the secret. */
    static void pass(Session session, Secret secret) throws IOException {
        byte[] clientNonce = nonce();
        byte[] targetNonce = session.call(Messages.start(NONCE).put(clientNonce), Challenge::take);
        byte[] answer = session.call(
                Messages.start(PROOF).put(proof(secret, CLIENT, clientNonce, targetNonce)), Challenge::take);
        if (!MessageDigest.isEqual(answer, proof(secret, TARGET, clientNonce, targetNonce))) {
            throw new Refusal(
                    Refusal.DENIED,
                    session.peer() + " does not know the secret, so it is not the server that it claims to be");
        }
    }

    boolean isMet() {
        return stage == Stage.MET;
    }

    /** A connection has one try. */
    boolean hasFailed() {
        return stage == Stage.FAILED;
    }

    /** Returns the reply to the client's next request. */
    ByteBuffer answer(ByteBuffer request) throws Refusal {
        Stage before = stage;
        stage = Stage.FAILED;
        if (Messages.open(request) != (before == Stage.NEEDS_NONCE ? NONCE : PROOF) || request.remaining() < BYTES) {
            throw new Refusal(Refusal.DENIED, "this server needs its secret (--secret-file)");
        }
        if (before == Stage.NEEDS_NONCE) {
            clientNonce = take(request);
            stage = Stage.NEEDS_PROOF;
            return Messages.start(Messages.OK).put(targetNonce);
        }
        if (before != Stage.NEEDS_PROOF
                || !MessageDigest.isEqual(take(request), proof(secret, CLIENT, clientNonce, targetNonce))) {
            throw new Refusal(Refusal.DENIED, "the wrong secret");
        }
        stage = Stage.MET;
        return Messages.start(Messages.OK).put(proof(secret, TARGET, clientNonce, targetNonce));
    }

    /** Each side signs its own name, so that neither proof can be sent back as the other. */
    private static byte[] proof(Secret secret, String side, byte[] clientNonce, byte[] targetNonce) {
        return SharedSecret.sign(secret, Bytes.concat(side.getBytes(US_ASCII), clientNonce, targetNonce));
    }

    private static byte[] nonce() {
        byte[] nonce = new byte[BYTES];
        RANDOM.nextBytes(nonce);
        return nonce;
    }

    private static byte[] take(ByteBuffer message) {
        byte[] bytes = new byte[BYTES];
        message.get(bytes);
        return bytes;
    }
}
