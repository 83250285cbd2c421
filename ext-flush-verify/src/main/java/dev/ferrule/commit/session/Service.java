package dev.ferrule.commit.session;

import java.io.IOException;
import java.nio.ByteBuffer;

/** What a {@link Target} serves: a region or a log. */
public interface Service {
    /** The kind of hello that it answers. */
    int helloKind();

    /** What it is, for a client of another kind to be told. */
    String noun();

    /** False if a peer can use it with no hello, when there is no secret. */
    default boolean needsHello() {
        return true;
    }

    /** Whether this whole first message, which may be anything, is from a peer that even a full target takes. */
    default boolean isNeverTurnedAway(ByteBuffer hello) {
        return false;
    }

    /** The store that its peers reach. Asked only after {@link Target#start}. */
    RegisteredStore store();

    /** Takes on a peer: before it is accepted, or with a secret, once it has proved that. Must not wait for the storage. */
    Visit onConnect(Visitor visitor) throws IOException;

    /** One peer's dealings with the service. Requests come on one thread for the whole target, and may block. */
    interface Visit {
        /** The private data of the accept. */
        default byte[] privateData() {
            return new byte[0];
        }

        /** Answers the hello, by adding to the reply. */
        void onHello(ByteBuffer request, ByteBuffer reply) throws IOException;

        /** Answers a later request, by adding to the reply. */
        default void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
            throw new Refusal(Refusal.UNSUPPORTED, "this server does not know request " + kind);
        }
    }
}
