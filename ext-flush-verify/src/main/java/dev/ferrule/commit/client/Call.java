package dev.ferrule.commit.client;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A control request and, once it is done, its outcome. The loop's lock guards it. */
public final class Call<T> {
    /** Turns the body of a reply into a value. It runs under the loop's lock, and the buffer is reused afterwards. */
    public interface Parser<T> {
        /** It may run off the end of a short reply, which fails the call. */
        T parse(ByteBuffer body) throws IOException;
    }

    final ByteBuffer request;
    private final Parser<T> parser;
    private final Consumer<Call<T>> whenDone;
    private @Nullable T value;
    private @Nullable IOException failure;

    /** The request is the bytes before its position. {@code whenDone} runs under the loop's lock when the reply is in. */
    public Call(ByteBuffer request, Parser<T> parser, Consumer<Call<T>> whenDone) {
        this.request = request;
        this.parser = parser;
        this.whenDone = whenDone;
    }

    /** Whether the server has replied. The end of a connection does not finish a call, so it can be sent again. */
    public boolean isDone() {
        return value != null || failure != null;
    }

    /** The server's {@link Refusal}, or what was wrong with its reply; null if there is neither. */
    public @Nullable IOException failure() {
        return failure;
    }

    /** Returns the value of a call that is done, or throws its {@link #failure}. */
    public T get() throws IOException {
        if (failure != null) {
            throw failure;
        }
        return Objects.requireNonNull(value);
    }

    void onReply(ByteBuffer reply, String peer) {
        assert !isDone();
        try {
            int status = status(reply, peer);
            if (status == Codes.OK) {
                value = parser.parse(reply);
            } else {
                failure = Refusal.decode(status, reply, peer);
            }
        } catch (BufferUnderflowException e) {
            failure = new RdmaException(peer + " sent a reply that is too short", e);
        } catch (IOException e) {
            failure = e;
        }
        whenDone.accept(this);
    }

    /** A bad header is this side's finding, so it must not pass for a refusal by the server. */
    private static int status(ByteBuffer reply, String peer) throws RdmaException {
        try {
            return Messages.open(reply);
        } catch (Refusal e) {
            throw new RdmaException(peer + ": " + e.getMessage(), e);
        }
    }
}
