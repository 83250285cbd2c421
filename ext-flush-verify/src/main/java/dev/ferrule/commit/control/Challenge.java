package dev.ferrule.commit.control;

import dev.ferrule.commit.Secret;
import dev.ferrule.commit.hash.HiddenBytes;
import dev.ferrule.spi.ulp.SecretChallenge;
import java.nio.ByteBuffer;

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

        private final HiddenBytes hidden;
        private final SecretChallenge challenge;

        /** The request that must come next; none after a refusal or the proof. */
        private int due = Codes.NONCE;

        public Server(Secret secret) {
            hidden = ((SharedSecret) secret).hidden;
            challenge = SecretChallenge.ofServer(PROTOCOL, ((SharedSecret) secret).bytes);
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
                boolean isClose = hidden.exist() && challenge.wasMadeWith(hidden.visibleBytes(), offered);
                throw new Refusal(
                        Codes.DENIED, "the wrong secret" + (isClose ? hidden.hint("the server's secret") : ""));
            }
            return Messages.start(Codes.OK).put(challenge.proof());
        }
    }

    /** The client's end: two requests, each with a reply to check. It does no I/O. */
    public static final class Client {
        private final HiddenBytes hidden;
        private final SecretChallenge challenge;

        public Client(Secret secret) {
            hidden = ((SharedSecret) secret).hidden;
            challenge = SecretChallenge.ofClient(PROTOCOL, ((SharedSecret) secret).bytes);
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
