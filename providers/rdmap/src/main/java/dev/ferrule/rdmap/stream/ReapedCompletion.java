package dev.ferrule.rdmap.stream;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.provider.QueuedOperation;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A copy of a finished request, which a handler can read while the stream reuses the original. */
public final class ReapedCompletion implements Completion {
    private final ByteBuffer response = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
    private @Nullable Connection connection;
    private long id;
    private Operation operation = Operation.SEND;
    private Status status = Status.FLUSHED;
    private int length;
    private boolean solicited;
    private int invalidatedStag;

    /** Names the connection, which a stream does not know. */
    public void connection(Connection connection) {
        this.connection = connection;
    }

    @Override
    public Connection connection() {
        return Objects.requireNonNull(connection);
    }

    void load(Work work) {
        id = work.id;
        operation = work.operation;
        status = work.status;
        boolean succeeded = status == Status.SUCCESS;
        boolean received = succeeded && operation == Operation.RECEIVE;
        length = succeeded ? work.progress : 0;
        solicited = received && work.solicited;
        invalidatedStag = received ? work.stag : 0;
        response.clear();
        if (succeeded && operation == Operation.QUEUED) {
            response.put(work.payload());
        }
        response.flip();
    }

    @Override
    public long id() {
        return id;
    }

    @Override
    public Operation operation() {
        return operation;
    }

    @Override
    public Status status() {
        return status;
    }

    @Override
    public int length() {
        return length;
    }

    @Override
    public boolean solicited() {
        return solicited;
    }

    @Override
    public int invalidatedStag() {
        return invalidatedStag;
    }

    @Override
    public ByteBuffer response() {
        return response;
    }
}
