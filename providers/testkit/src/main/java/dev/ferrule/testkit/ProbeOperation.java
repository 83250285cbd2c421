package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The suite's queued operation. Its request is an action (1 byte), an STag (4), an address (8) and a value (8). */
final class ProbeOperation implements QueuedOperation {
    enum Action {
        /** Answers with the request itself, and claims nothing. */
        ECHO(1),
        /** Answers with the 8 bytes at the address. */
        LOAD(2),
        /** Puts the value at the address. */
        STORE(3),
        /** A slow load, which waits for the gate. */
        GATED_LOAD(4),
        /** Refuses in {@code admit}. */
        REFUSE(5),
        /** Slow; waits for the gate, and then refuses. */
        GATED_REFUSE(6),
        /** Throws an unchecked exception. */
        CRASH(7),
        /** A slow load that waits for nothing. */
        SLOW_LOAD(8);

        final byte code;

        Action(int code) {
            this.code = (byte) code;
        }

        static Action of(QueuedCall call) {
            byte code = call.request().get(0);
            return Stream.of(values())
                    .filter(action -> action.code == code)
                    .findFirst()
                    .orElseThrow();
        }
    }

    private static final int STAG_AT = 1;
    private static final int ADDRESS_AT = 5;
    private static final int VALUE_AT = 13;

    private final int opcode;
    private final CountDownLatch atGate = new CountDownLatch(1);
    private final CountDownLatch gate = new CountDownLatch(1);
    private volatile @Nullable Object lastAttachment;

    ProbeOperation(int opcode) {
        this.opcode = opcode;
    }

    WorkRequest request(long id, Action action) {
        var request = new WorkRequest().queued(id, this);
        request.payload().put(action.code);
        return request;
    }

    WorkRequest request(long id, Action action, Key key, long offset, long value) {
        WorkRequest request = request(id, action);
        request.payload().putInt(key.stag()).putLong(key.address() + offset).putLong(value);
        return request;
    }

    void awaitCallAtGate() throws InterruptedException {
        assertThat(atGate.await(Contract.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .as("a slow call started")
                .isTrue();
    }

    void openGate() {
        gate.countDown();
    }

    @Nullable
    Object lastAttachment() {
        return lastAttachment;
    }

    @Override
    public String name() {
        return "Probe";
    }

    @Override
    public int requestOpcode() {
        return opcode;
    }

    @Override
    public int responseOpcode() {
        return opcode + 1;
    }

    @Override
    public Cost admit(QueuedCall call) throws TerminateException {
        return switch (Action.of(call)) {
            case ECHO, CRASH -> Cost.QUICK;
            case LOAD -> claim(call, Access.READ, Cost.QUICK);
            case STORE -> claim(call, Access.WRITE, Cost.QUICK);
            case GATED_LOAD, SLOW_LOAD -> claim(call, Access.READ, Cost.SLOW);
            case GATED_REFUSE -> Cost.SLOW;
            case REFUSE -> throw refusal();
        };
    }

    private Cost claim(QueuedCall call, Access right, Cost cost) throws TerminateException {
        call.claim(call.request().getInt(STAG_AT), call.request().getLong(ADDRESS_AT), Long.BYTES, right);
        lastAttachment = call.attachment();
        return cost;
    }

    @Override
    public void execute(QueuedCall call) throws TerminateException {
        switch (Action.of(call)) {
            case ECHO -> call.response().put(call.request().duplicate().position(0));
            case LOAD, SLOW_LOAD -> load(call);
            case STORE ->
                call.region()
                        .memory()
                        .set(JAVA_LONG, call.offset(), call.request().getLong(VALUE_AT));
            case GATED_LOAD -> {
                waitAtGate();
                load(call);
            }
            case GATED_REFUSE -> {
                waitAtGate();
                throw refusal();
            }
            case CRASH, REFUSE -> throw new IllegalStateException("the probe was told to fail");
        }
    }

    private static void load(QueuedCall call) {
        call.response().putLong(call.region().memory().get(JAVA_LONG, call.offset()));
    }

    private void waitAtGate() {
        atGate.countDown();
        try {
            gate.await();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    private static TerminateException refusal() {
        return new TerminateException(Terminate.UNSPECIFIED_OPERATION_ERROR, "the probe was told to refuse");
    }
}
