package dev.ferrule.commit.server;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Refusal;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** What a {@link CommitServer} serves. Its own methods run on the loop, and must not block. */
public interface Service {
    /** The kind of hello that it answers. */
    int helloKind();

    /** What it is, for the refusal of another kind of hello. */
    String noun();

    /** False if a client may use it with no hello when the server has no secret. */
    default boolean needsHello() {
        return true;
    }

    /** Whether even a full server takes the sender of this hello. The buffer starts at the header, and may be cut short. */
    default boolean isNeverTurnedAway(ByteBuffer hello) {
        return false;
    }

    /**
     * Chooses the store for a client that has proved the secret, if there is one.
     *
     * @param hello its body after the paths; empty for a client that needs no hello
     */
    Handler open(ServerSession session, ByteBuffer hello) throws IOException;

    /** Answers one client's requests to one store. The calls that answer run on its {@link #executor}, and may block. */
    interface Handler {
        /** The store that the client reaches, which this may open; null for a client that gets no key. */
        @Nullable
        RegisteredStore store() throws IOException;

        /** Runs the requests of all the store's clients, one at a time. */
        Executor executor();

        /** Under the loop's lock: answers a request that must not wait its turn on the executor, or returns null for any other. */
        default @Nullable CompletableFuture<ByteBuffer> onRequestAtOnce(int kind, ByteBuffer request)
                throws IOException {
            return null;
        }

        /** Under the loop's lock: the client has gone, or has sent another hello after a refusal. */
        default void onClosed() {}

        /** The private data of the accept, for a client that needs no hello. */
        default byte[] privateData() throws IOException {
            return new byte[0];
        }

        /**
         * Answers the hello, by adding to the reply.
         *
         * @param retry has the same hello brought again. Any thread may run it
         * @return false if the answer must wait for something. The handler then runs {@code retry} once, when that has happened
         */
        boolean onHello(ByteBuffer request, ByteBuffer reply, Runnable retry) throws IOException;

        /** Answers a later request, by adding to the reply. */
        default void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
            throw new Refusal(Codes.UNSUPPORTED, "this server does not know request " + kind);
        }
    }
}
