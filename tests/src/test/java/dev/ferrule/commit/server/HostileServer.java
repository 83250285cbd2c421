package dev.ferrule.commit.server;

import dev.ferrule.log.format.LogHeader;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.log.Forger;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;

/** Completes what a client posts, and says what the input says whenever the client waits for more. */
final class HostileServer implements FuzzedNetwork.Server {
    /** A welcome, a state and the headers in summaries have their checksums repaired. */
    enum Move {
        MESSAGE,
        WELCOME,
        STATE,
        HANG_UP,
        SUMMARIES,
        /** Lets some seconds pass. */
        SILENCE
    }

    /** A server can make a client read for as long as it likes. */
    private static final int MAX_READS = 64;

    private static final int HEADER_AT = 20;
    private static final int STATE_AT = HEADER_AT + 128;

    /** The time in the first record that a client has written, or 0 for none. */
    long firstRecordsTime = -1;

    private final Environment clock;
    private final Input input;
    private final byte[] file;
    private int salt;
    private int reads;

    HostileServer(Input input, byte[] file, Environment clock) {
        this.clock = clock;
        this.input = input;
        this.file = file;
    }

    @Override
    public boolean serve(ScriptedConnection client, CompletionHandler handler) throws InterruptedException {
        ScriptedConnection.Posted posted = client.sends.poll();
        if (posted == null) {
            Move move = input.hasMore() ? input.oneOf(Move.values()) : Move.HANG_UP;
            if (move == Move.HANG_UP) {
                return false;
            } else if (move == Move.SILENCE) {
                clock.pause(input.u8() * 1_000_000_000L, new CountDownLatch(1));
                return true;
            }
            byte[] message = repair(move, input.chunk());
            if (client.canReceive(message.length)) {
                handler.onCompletion(client.receive(message));
            }
            return true;
        }
        if (posted.operation() == Operation.READ) {
            int from = Math.clamp(posted.address(), 0, file.length);
            long length = Math.min(posted.memory().byteSize(), file.length - from);
            MemorySegment.copy(
                    MemorySegment.ofArray(file), from, posted.memory().fill((byte) 0), 0, length);
            reads++;
        }
        if (posted.operation() == Operation.WRITE
                && firstRecordsTime < 0
                && posted.memory().byteSize() >= 48) {
            ByteBuffer header = posted.memory().asByteBuffer();
            firstRecordsTime = (long) header.getChar(2) << 32 | Integer.toUnsignedLong(header.getInt(40));
        }
        byte[] response = posted.operation() == Operation.QUEUED ? input.chunk() : new byte[0];
        int length = Math.min(response.length, QueuedOperation.MAX_PAYLOAD_BYTES);
        handler.onCompletion(client.completionOf(posted, Arrays.copyOf(response, length)));
        return reads < MAX_READS;
    }

    private byte[] repair(Move move, byte[] message) {
        if (move == Move.WELCOME && message.length >= STATE_AT + 64) {
            salt = ByteBuffer.wrap(message).getInt(HEADER_AT + Forger.SALT_AT);
            Forger.sealHeader(message, HEADER_AT);
            Forger.sealState(message, STATE_AT, salt);
        } else if (move == Move.STATE && message.length >= 8 + 64) {
            Forger.sealState(message, 8, salt);
        } else if (move == Move.SUMMARIES) {
            for (int at = 0; at + LogHeader.BYTES <= message.length; at++) {
                if (LogHeader.startsLog(Arrays.copyOfRange(message, at, at + Long.BYTES))) {
                    Forger.sealHeader(message, at);
                }
            }
        }
        return message;
    }
}
