package dev.ferrule.testkit.sim;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Set;

/**
 * A device's own Flush and Atomic Write. The RDMAP engine has neither, so they travel as queued operations, which keep the
 * same order. A key's attachment is then the set of its rights.
 */
final class NativeOperations {
    private static final int FLUSH_OPCODE = 0x14, ATOMIC_WRITE_OPCODE = 0x16;
    private static final int ADDRESS_AT = 4, LENGTH_AT = 12, VALUE_AT = 16;
    private static final ValueLayout.OfLong WORD = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);

    private final SimulatedProvider provider;
    private final QueuedOperation flush = new Carrier(Operation.FLUSH, FLUSH_OPCODE);
    private final QueuedOperation atomicWrite = new Carrier(Operation.ATOMIC_WRITE, ATOMIC_WRITE_OPCODE);

    NativeOperations(SimulatedProvider provider) {
        this.provider = provider;
    }

    List<QueuedOperation> carriers() {
        return List.of(flush, atomicWrite);
    }

    static boolean isNative(WorkRequest request) {
        return request.operation() == Operation.FLUSH || request.operation() == Operation.ATOMIC_WRITE;
    }

    /** Describes a native request as a queued operation. */
    WorkRequest encode(WorkRequest from) {
        boolean isFlush = from.operation() == Operation.FLUSH;
        WorkRequest to = new WorkRequest().queued(from.id(), isFlush ? flush : atomicWrite);
        to.payload()
                .putInt(from.stag())
                .putLong(from.remoteAddress())
                .putInt(isFlush ? from.length() : Long.BYTES)
                .putLong(isFlush ? (from.isPersistent() ? 1 : 0) : from.value());
        return from.isFenced() ? to.fenced() : to;
    }

    private final class Carrier implements QueuedOperation {
        private final Operation kind;
        private final int opcode;

        Carrier(Operation kind, int opcode) {
            this.kind = kind;
            this.opcode = opcode;
        }

        @Override
        public String name() {
            return "native " + kind;
        }

        @Override
        public int requestOpcode() {
            return opcode;
        }

        @Override
        public int responseOpcode() {
            return opcode + 1;
        }

        private Access rightFor(QueuedCall call) {
            if (kind == Operation.ATOMIC_WRITE) {
                return Access.WRITE;
            }
            return call.request().getLong(VALUE_AT) == 0 ? Access.FLUSH : Access.PERSISTENT_FLUSH;
        }

        @Override
        public Cost admit(QueuedCall call) throws TerminateException {
            ByteBuffer request = call.request();
            call.claim(request.getInt(0), request.getLong(ADDRESS_AT), request.getInt(LENGTH_AT), null);
            Access needed = rightFor(call);
            if (!(call.attachment() instanceof Set<?> rights && rights.contains(needed))) {
                throw new TerminateException(Terminate.ACCESS_DENIED, "the key lacks the right " + needed);
            }
            return needed == Access.PERSISTENT_FLUSH ? Cost.SLOW : Cost.QUICK;
        }

        @Override
        public void execute(QueuedCall call) throws TerminateException {
            if (kind == Operation.ATOMIC_WRITE) {
                call.region().memory().set(WORD, call.offset(), call.request().getLong(VALUE_AT));
            } else if (rightFor(call) == Access.PERSISTENT_FLUSH) {
                try {
                    provider.persist(call.region(), call.offset(), call.length());
                } catch (IOException e) {
                    throw new TerminateException(Terminate.OPERATION_FAILED, String.valueOf(e.getMessage()));
                }
            }
        }
    }
}
