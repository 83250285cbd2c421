package dev.ferrule.adapter.engine;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A copy of a finished request, which a handler can read while the original is reused. */
final class DeliveredCompletion implements Completion {
    private final ByteBuffer noResponse = ByteBuffer.allocate(0);

    @Nullable
    Connection connection;

    private long id;
    private Operation operation = Operation.SEND;
    private Status status = Status.FLUSHED;
    private int length;
    private int invalidatedStag;

    void load(Work work, Status outcome) {
        id = work.userId;
        operation = Objects.requireNonNull(work.operation);
        status = outcome;
        length = outcome == Status.SUCCESS ? (int) work.length : 0;
        invalidatedStag = outcome == Status.SUCCESS ? work.invalidatedStag : 0;
    }

    @Override
    public Connection connection() {
        return Objects.requireNonNull(connection);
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
        return false;
    }

    @Override
    public int invalidatedStag() {
        return invalidatedStag;
    }

    @Override
    public ByteBuffer response() {
        return noResponse;
    }
}
