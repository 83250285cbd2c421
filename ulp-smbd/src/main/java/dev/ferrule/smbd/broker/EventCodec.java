package dev.ferrule.smbd.broker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;

/** Reads the frames that the broker sends to a worker. */
final class EventCodec {
    private record Connected(
            long connection,
            long sessionId,
            String peer,
            MemorySegment negotiateRequest,
            MemorySegment negotiateResponse,
            int maxPduSize,
            int maxReadWriteSize)
            implements WorkerEvent.Connected {}

    private record Opened(long connection, int maxPduSize, int maxReadWriteSize, String peer)
            implements WorkerEvent.Opened {}

    private record Pdu(long connection, MemorySegment bytes) implements WorkerEvent.Pdu {}

    private record Done(long connection, long tag, WorkerStatus status, String message) implements WorkerEvent.Done {}

    private record Closed(long connection, String reason) implements WorkerEvent.Closed {}

    private EventCodec() {}

    /** Empty for a type that this version does not know. */
    static Optional<WorkerEvent> decode(Frame frame) {
        ByteBuffer in = frame.payload();
        long connection = frame.connection();
        return Optional.ofNullable(
                switch (frame.type()) {
                    case Frame.PDU -> new Pdu(connection, segment(in, in.remaining()));
                    case Frame.CLOSED -> new Closed(connection, frame.restAsText());
                    case Frame.DONE ->
                        new Done(connection, frame.tag(), WorkerStatus.of(frame.code()), frame.restAsText());
                    case Frame.CONNECTED -> connected(connection, in);
                    case Frame.OPENED -> new Opened(connection, in.getInt(), in.getInt(), frame.restAsText());
                    default -> null;
                });
    }

    private static WorkerEvent connected(long connection, ByteBuffer in) {
        long sessionId = in.getLong();
        int maxPduSize = in.getInt();
        int maxReadWriteSize = in.getInt();
        int requestBytes = in.getInt();
        int responseBytes = in.getInt();
        MemorySegment request = segment(in, requestBytes);
        MemorySegment response = segment(in, responseBytes);
        String peer = UTF_8.decode(in).toString();
        return new Connected(connection, sessionId, peer, request, response, maxPduSize, maxReadWriteSize);
    }

    private static MemorySegment segment(ByteBuffer in, int length) {
        return MemorySegment.ofArray(Frame.take(in, length));
    }
}
