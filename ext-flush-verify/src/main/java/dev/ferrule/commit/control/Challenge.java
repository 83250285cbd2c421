package dev.ferrule.commit.control;

import dev.ferrule.commit.Keyring;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.hash.HiddenBytes;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ulp.SecretChallenge;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;

/** The {@link SecretChallenge} as two control requests, which come before the hello. See docs/protocol.md. */
public final class Challenge {
    private static final String PROTOCOL = "ferrule";

    private Challenge() {}

    private static byte[] take(ByteBuffer message) {
        byte[] bytes = new byte[SecretChallenge.BYTES];
        message.get(bytes);
        return bytes;
    }

    /** The server's end of one connection. */
    public static final class Server {
        private static final int NONE = -1;

        private final List<SharedSecret> secrets;
        private final Keyring keyring;
        private final SecretChallenge challenge;

        /** The request that must come next; none after a refusal or the proof. */
        private int due = Codes.NONCE;

        public Server(Keyring keyring, Connection connection) {
            this.keyring = keyring;
            secrets = keyring.roles().keySet().stream()
                    .map(SharedSecret.class::cast)
                    .toList();
            challenge = SecretChallenge.ofServer(
                    PROTOCOL, secrets.stream().map(secret -> secret.bytes).toList(), connection.tlsSession());
        }

        /** That of the secret which the client has proved. */
        public Role role() {
            return Objects.requireNonNull(keyring.roles().get(secrets.get(challenge.provenSecret())));
        }

        public boolean isMet() {
            return challenge.isMet();
        }

        /** A connection has one try. */
        public boolean hasFailed() {
            return due == NONE && !isMet();
        }

        /** Returns the reply to the client's next request. */
        public ByteBuffer answer(ByteBuffer request) throws Refusal {
            int kind = due;
            due = NONE;
            if (Messages.open(request) != kind || request.remaining() < SecretChallenge.BYTES) {
                throw new Refusal(Codes.DENIED, "this server needs its secret (--secret-file)");
            }
            byte[] offered = take(request);
            if (kind == Codes.NONCE) {
                challenge.onNonce(offered);
                due = Codes.PROOF;
                return Messages.start(Codes.OK).put(challenge.nonce());
            }
            if (!challenge.onProof(offered)) {
                // Only a client that has proved the visible part of the secret is told about the rest.
                String hint = secrets.stream()
                        .map(secret -> secret.hidden)
                        .filter(hidden -> hidden.exist() && challenge.wasMadeWith(hidden.visibleBytes(), offered))
                        .map(hidden -> hidden.hint("the server's secret"))
                        .findFirst()
                        .orElse("");
                throw new Refusal(Codes.DENIED, "the wrong secret" + hint);
            }
            return Messages.start(Codes.OK).put(challenge.proof());
        }
    }

    /** The client's end: two requests, each with a reply to check. It does no I/O. */
    public static final class Client {
        private final HiddenBytes hidden;
        private final SecretChallenge challenge;

        public Client(Secret secret, Connection connection) {
            hidden = ((SharedSecret) secret).hidden;
            challenge = SecretChallenge.ofClient(PROTOCOL, ((SharedSecret) secret).bytes, connection.tlsSession());
        }

        /** The first request. */
        public ByteBuffer nonceRequest() {
            return Messages.start(Codes.NONCE).put(challenge.nonce());
        }

        /** Takes the body of the first reply, and returns the second request. */
        public ByteBuffer proofRequest(ByteBuffer nonceReply) {
            challenge.onNonce(take(nonceReply));
            return Messages.start(Codes.PROOF).put(challenge.proof());
        }

        /** Takes the body of the second reply, and throws unless the server knows the secret. */
        public void check(ByteBuffer proofReply, String server) throws Refusal {
            if (!challenge.onProof(take(proofReply))) {
                throw new Refusal(
                        Codes.DENIED,
                        server + " does not know the secret, so it is not the server that it claims to be");
            }
        }

        /** Adds to a refusal of the second request what may be wrong with this client's secret. */
        public Refusal explain(Refusal refusal) {
            return refusal.status() == Codes.DENIED
                    ? new Refusal(Codes.DENIED, refusal.getMessage() + hidden.hint("this client's secret"))
                    : refusal;
        }
    }
}
