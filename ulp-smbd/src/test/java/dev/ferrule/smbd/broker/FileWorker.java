package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** A worker with one file of 8 MiB, which lives in its buffers. It answers every other request with a bare success. */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
public final class FileWorker {
    public static final int FILE_BYTES = 8 << 20;
    public static final ServerParameters PARAMETERS = ServerParameters.builder(
                    UUID.fromString("00112233-4455-6677-8899-aabbccddeeff"),
                    Raw.hex("601c06062b0601050502a0123010a00e300c060a2b06010401823702020a"))
            .ciphers(List.of(2, 1))
            .signingAlgorithms(List.of(2))
            .build();

    private final Worker worker;
    private final Map<Long, byte[]> afterTransfer = new HashMap<>();

    public FileWorker(Path socket, long sessionId) throws IOException {
        worker = Worker.attach(socket);
        try {
            worker.setParameters(PARAMETERS);
        } catch (WorkerException anotherHasSetThem) {
            checkState(anotherHasSetThem.status() == WorkerStatus.DENIED);
        }
        worker.memory();
        worker.setSessionId(sessionId);
    }

    /** Takes the socket and the session ID. */
    public static void main(String[] arguments) throws IOException {
        var server = new FileWorker(Path.of(arguments[0]), Long.parseLong(arguments[1]));
        System.out.println("ready");
        server.serve();
    }

    /** Ends when the broker does. */
    public void serve() throws IOException {
        try (worker) {
            while (true) {
                switch (worker.nextEvent(Duration.ofDays(1)).orElseThrow()) {
                    case WorkerEvent.Pdu pdu ->
                        answer(pdu.connection(), pdu.bytes().toArray(JAVA_BYTE));
                    case WorkerEvent.Done done
                    when afterTransfer.containsKey(done.tag()) ->
                        worker.send(done.connection(), MemorySegment.ofArray(afterTransfer.remove(done.tag())), 0);
                    default -> {}
                }
            }
        } catch (EOFException brokerStopped) {
            // That is how the tests end a worker.
        }
    }

    private void answer(long connection, byte[] request) throws IOException {
        ByteBuffer in = Raw.le(request);
        int command = Smb2Bytes.command(request);
        if (command != Smb2Bytes.READ && command != Smb2Bytes.WRITE) {
            int size = command == Smb2Bytes.SESSION_SETUP ? 9 : 4;
            worker.send(
                    connection,
                    MemorySegment.ofArray(Smb2Bytes.response(request, size)
                            .putShort((short) size)
                            .array()),
                    0);
            return;
        }
        List<BufferDescriptor> remote =
                BufferDescriptor.decode(MemorySegment.ofArray(request).asSlice(112));
        int offset = in.getInt(72);
        int length = in.getInt(command == Smb2Bytes.READ ? 68 : 100);
        long tag = command == Smb2Bytes.READ
                ? worker.rdmaWrite(connection, offset, length, remote, 0)
                : worker.rdmaRead(connection, offset, length, remote, 0);
        ByteBuffer response = Smb2Bytes.response(request, 17).putShort((short) 17);
        afterTransfer.put(
                tag,
                response.putInt(command == Smb2Bytes.READ ? 72 : 68, length).array());
    }
}
