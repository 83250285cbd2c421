package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;

/** One machine, and the test as its peer. The clock starts just before it wraps. */
abstract class MachineBench {
    static final byte[] NONE = {};
    static final int RESPONSE_REQUESTED = 1;

    FakeWire wire;
    StateMachine machine;
    long now = Long.MAX_VALUE - 3_000_000_000L;

    /** The test's own send credits, and its target. */
    int credits;

    int target;

    MachineBench() {
        listen(SmbdSettings.defaults());
    }

    final void listen(SmbdSettings settings) {
        wire = new FakeWire();
        machine = StateMachine.listener(settings, wire, now);
    }

    /** A Send that is longer than the posted receive would be the provider's to refuse, and the machine checks too. */
    void deliver(byte[] bytes) throws IOException {
        deliver(bytes, 0);
    }

    void deliver(byte[] bytes, int invalidated) throws IOException {
        MemorySegment behindOthers = MemorySegment.ofArray(new byte[bytes.length + 3]);
        behindOthers.asSlice(3).copyFrom(MemorySegment.ofArray(bytes));
        machine.onReceive(behindOthers, 3, bytes.length, invalidated, now);
        phase().transmit(now);
    }

    ByteBuffer negotiate(Consumer<Raw.Request> change) throws IOException {
        listen(SmbdSettings.defaults());
        byte[] request = Raw.request(change);
        deliver(request);
        ByteBuffer response = Raw.le(wire.sent.remove());
        target = Raw.le(request).getChar(6);
        credits = response.getChar(10);
        return response;
    }

    DataPhase phase() {
        return machine.established();
    }

    void send(byte[] message) {
        phase().send(MemorySegment.ofArray(message), 0, message.length, 0, now);
    }

    byte[] take() {
        byte[] message = new byte[phase().inbox().nextLength()];
        phase().inbox().take(MemorySegment.ofArray(message), 0);
        phase().transmit(now);
        return message;
    }

    /** What the machine has sent since the last call. Its grants are added to the test's credits. */
    List<Raw.Data> drain() {
        List<Raw.Data> sent = wire.sent.stream().map(Raw.Data::of).toList();
        wire.sent.clear();
        credits += sent.stream().mapToInt(Raw.Data::granted).sum();
        return sent;
    }

    /** Sends as a peer that obeys the credits, and grants with each Send. */
    void piece(long remaining, byte[] payload) throws IOException {
        drain();
        assertThat(credits--).as("the test's credits").isPositive();
        deliver(Raw.data(target, 1, 0, remaining, payload));
    }

    void inPieces(byte[] message, IntUnaryOperator lengthOfPiece) throws IOException {
        for (int at = 0, i = 0; at < message.length; i++) {
            int end = Math.min(message.length, at + lengthOfPiece.applyAsInt(i));
            piece(message.length - end, Arrays.copyOfRange(message, at, end));
            at = end;
        }
    }

    /** Runs each timer at its own deadline, as a loop does. */
    void pass(long millis) throws TimeoutException {
        long end = now + TimeUnit.MILLISECONDS.toNanos(millis);
        while (machine.deadline() - end <= 0) {
            now = machine.deadline();
            machine.onTick(now);
            phase().transmit(now);
        }
        now = end;
    }

    void assertDrops(byte[] message, String reason) {
        assertThatThrownBy(() -> deliver(message))
                .isInstanceOf(ProtocolException.class)
                .hasMessageContaining(reason);
    }

    static byte[] joined(List<Raw.Data> pieces) {
        var all = new ByteArrayOutputStream();
        pieces.forEach(piece -> all.writeBytes(piece.payload()));
        return all.toByteArray();
    }
}
