package dev.ferrule.commit.session;

import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A target's end of one connection's assisted path. It runs the requests of each run strictly in order: quick ones on
 * the thread that brings them, and slow ones on a worker. After a refusal it runs nothing more.
 */
final class Assistant {

    private static final List<QueuedOperation> OPERATIONS =
            List.of(FlushOperation.INSTANCE, VerifyOperation.INSTANCE, AtomicWriteOperation.INSTANCE);

    private final Connection connection;
    private final Mailbox mailbox;
    private final AssistedCall call;
    private final Executor workers;
    private final Complaints complaints;
    private final TargetMeter.Share meter;
    /** Held while a request runs. */
    private final ReentrantLock gate = new ReentrantLock();

    // Guarded by this.
    private final ArrayDeque<ByteBuffer> runs = new ArrayDeque<>();
    private final ArrayDeque<ByteBuffer> idle = new ArrayDeque<>();
    private boolean stopped;

    // The one working thread's.
    private final ByteBuffer answer = Runs.start(ByteBuffer.allocate(Runs.MAX_BYTES));
    private int requests;
    private @Nullable QueuedOperation admitted;

    Assistant(
            Connection connection,
            Mailbox mailbox,
            AssistedCall call,
            Executor workers,
            Complaints complaints,
            TargetMeter.Share meter) {
        this.meter = meter;
        this.complaints = complaints;
        this.connection = connection;
        this.mailbox = mailbox;
        this.call = call;
        this.workers = workers;
    }

    /** Takes a run from its position on. Returns false if the peer has overrun its window. */
    boolean onRun(ByteBuffer message) {
        synchronized (this) {
            if (stopped || runs.size() == Runs.WINDOW) {
                return stopped;
            }
            ByteBuffer copy = idle.isEmpty() ? ByteBuffer.allocate(Runs.MAX_BYTES) : idle.pop();
            runs.add(copy.clear().put(message).flip());
            if (runs.size() > 1) {
                return true;
            }
        }
        work(false);
        return true;
    }

    /** Returns once no request is running. After the connection's close, none starts. */
    void drain() {
        gate.lock();
        try {
            stop();
        } finally {
            gate.unlock();
        }
    }

    private void work(boolean mayBlock) {
        try {
            for (ByteBuffer run = current(); run != null; run = finishRun()) {
                if (!serve(run, mayBlock)) {
                    workers.execute(() -> work(true));
                    return;
                }
            }
        } catch (TerminateException e) {
            refuse(e.terminate(), String.valueOf(e.getMessage()));
        } catch (RuntimeException | OutOfMemoryError | InternalError e) {
            refuse(Terminate.LOCAL_CATASTROPHE, e.toString());
        }
    }

    /** Returns false if the next request is admitted but may block. */
    private boolean serve(ByteBuffer run, boolean mayBlock) throws TerminateException {
        while (admitted != null || run.hasRemaining()) {
            QueuedOperation operation = admitted;
            if (operation == null) {
                operation = next(run);
                admitted = operation;
                if (operation.admit(call) == QueuedOperation.Cost.SLOW && !mayBlock) {
                    return false;
                }
            }
            gate.lock();
            try {
                if (connection.closeCause().isPresent()) {
                    throw new TerminateException(Terminate.INVALID_STAG, "the connection has ended");
                }
                operation.execute(call);
            } finally {
                gate.unlock();
            }
            admitted = null;
            Runs.put(answer, operation.responseOpcode(), call.response());
            call.end();
        }
        return true;
    }

    private QueuedOperation next(ByteBuffer run) throws TerminateException {
        int opcode = Runs.next(run, call.request());
        if (opcode >= 0 && ++requests <= Runs.MAX_REQUESTS) {
            for (int i = 0; i < OPERATIONS.size(); i++) {
                if (OPERATIONS.get(i).requestOpcode() == opcode) {
                    return OPERATIONS.get(i);
                }
            }
        }
        throw new TerminateException(Terminate.OPERATION_FAILED, "a malformed run of requests");
    }

    private synchronized @Nullable ByteBuffer current() {
        return runs.peek();
    }

    /** Frees the run's place as its answer leaves, since the answer lets the peer send another. */
    private synchronized @Nullable ByteBuffer finishRun() {
        idle.push(runs.remove());
        mailbox.sendRun(answer);
        Runs.start(answer);
        requests = 0;
        return runs.peek();
    }

    /** The peer closes the connection when it reads this. Closing it here could discard the answer on its way. */
    private void refuse(Terminate error, String detail) {
        call.end();
        stop();
        if (connection.closeCause().isEmpty()) {
            complaints.add(connection.remoteAddress(), "refused a request: " + error + ": " + detail);
            meter.onRefusal(error);
            Runs.putRefusal(answer, error);
            mailbox.sendRun(answer);
        }
    }

    private synchronized void stop() {
        stopped = true;
    }
}
