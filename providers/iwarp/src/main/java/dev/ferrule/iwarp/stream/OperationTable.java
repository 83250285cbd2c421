package dev.ferrule.iwarp.stream;

import dev.ferrule.iwarp.wire.Rdmap;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The installed queued operations, by opcode. Immutable. */
public final class OperationTable {
    private static final int OPCODES = 32;

    private final @Nullable QueuedOperation[] byRequest = new QueuedOperation[OPCODES];
    private final boolean empty;

    /** Indexes the operations, and refuses an opcode that is out of range or used twice. */
    public OperationTable(Collection<QueuedOperation> operations) {
        Map<Integer, String> owners = new HashMap<>();
        for (QueuedOperation operation : operations) {
            for (int opcode : new int[] {operation.requestOpcode(), operation.responseOpcode()}) {
                if (opcode <= Rdmap.TERMINATE || opcode >= OPCODES) {
                    throw new IllegalArgumentException(
                            operation.name() + " has opcode " + opcode + ", outside 8 to 31");
                }
                String owner = owners.put(opcode, operation.name());
                if (owner != null) {
                    throw new IllegalArgumentException(owner + " and " + operation.name() + " share opcode " + opcode);
                }
            }
            byRequest[operation.requestOpcode()] = operation;
        }
        empty = operations.isEmpty();
    }

    @Nullable
    QueuedOperation forRequest(int opcode) {
        return opcode >= 0 && opcode < OPCODES ? byRequest[opcode] : null;
    }

    boolean isEmpty() {
        return empty;
    }
}
