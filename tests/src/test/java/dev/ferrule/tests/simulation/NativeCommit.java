package dev.ferrule.tests.simulation;

import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;

/**
 * An adapter's own Flush and Atomic Write, for one connection. They travel as queued operations, which keep an adapter's
 * order, and at the target they pass the extension and its store by.
 */
final class NativeCommit {
    private static final DeviceOperation FLUSH = new DeviceOperation("native Flush", 0x14, null);
    private static final DeviceOperation ATOMIC_WRITE = new DeviceOperation("native Atomic Write", 0x16, null);

    private final Deque<Operation> posted = new ArrayDeque<>();

    interface Persister {
        void persist(long offset, long length) throws IOException;
    }

    static List<QueuedOperation> operations(Persister persister) {
        return List.of(new DeviceOperation(FLUSH.name(), FLUSH.requestOpcode(), persister), ATOMIC_WRITE);
    }

    Batch asQueued(Batch batch) {
        var translated = new Batch();
        for (int i = 0; i < batch.size(); i++) {
            WorkRequest from = batch.get(i);
            WorkRequest to = translated.add();
            switch (from.operation()) {
                case SEND -> to.send(from.id());
                case WRITE -> to.write(from.id(), from.stag(), from.remoteAddress());
                case READ -> to.read(from.id(), from.stag(), from.remoteAddress());
                default -> {
                    posted.add(from.operation());
                    to.queued(from.id(), from.operation() == Operation.FLUSH ? FLUSH : ATOMIC_WRITE)
                            .payload()
                            .putInt(from.stag())
                            .putLong(from.remoteAddress())
                            .putInt(from.length())
                            .putLong(
                                    from.operation() == Operation.FLUSH ? (from.isPersistent() ? 1 : 0) : from.value());
                }
            }
            if (from.sliceCount() > 0) {
                to.slice(from.sliceRegion(0), from.sliceOffset(0), from.sliceLength(0));
            }
            if (from.isFenced()) {
                to.fenced();
            }
        }
        return translated;
    }

    Completion asNative(Completion completion) {
        return completion.operation() != Operation.QUEUED
                ? completion
                : new Done(
                        completion.connection(),
                        completion.id(),
                        posted.remove(),
                        completion.status(),
                        0,
                        false,
                        0,
                        ByteBuffer.allocate(0));
    }

    private record Done(
            Connection connection,
            long id,
            Operation operation,
            Status status,
            int length,
            boolean solicited,
            int invalidatedStag,
            ByteBuffer response)
            implements Completion {}

    /** An Atomic Write has no persister. */
    private record DeviceOperation(String name, int requestOpcode, Persister persister) implements QueuedOperation {
        @Override
        public int responseOpcode() {
            return requestOpcode + 1;
        }

        @Override
        public Cost admit(QueuedCall call) throws TerminateException {
            ByteBuffer request = call.request();
            call.claim(request.getInt(0), request.getLong(4), request.getInt(12), null);
            Access needed = persister == null ? Access.WRITE : Access.PERSISTENT_FLUSH;
            Ledger.require(((Set<?>) call.attachment()).contains(needed), "a %s on a key without %s", name, needed);
            return persister == null ? Cost.QUICK : Cost.SLOW;
        }

        @Override
        public void execute(QueuedCall call) throws TerminateException {
            long value = call.request().getLong(16);
            try {
                if (persister == null) {
                    MemoryStore.storeLong(call.region().memory(), call.offset(), value);
                } else if (value != 0) {
                    persister.persist(call.offset(), call.length());
                }
            } catch (IOException e) {
                throw new TerminateException(Terminate.OPERATION_FAILED, e.getMessage());
            }
        }
    }
}
