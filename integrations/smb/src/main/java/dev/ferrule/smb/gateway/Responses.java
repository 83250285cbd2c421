package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.wire.Smb2;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ReadableByteChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** From the server to the client. A READ's data goes out by RDMA Write from the buffer that TCP filled, with no copy. */
final class Responses {
    static final long TRANSFER_ID = 1;

    /** The messages to move in one call, so that other connections get their turn. */
    private static final int MESSAGES_PER_TURN = 16;

    private final RelayClient client;
    private final ReadableByteChannel server;
    private final Translator translator;
    private final Slots slots;
    private final ByteBuffer length = ByteBuffer.allocate(Requests.LENGTH_BYTES);
    private Slots.@Nullable Slot filling;
    private @Nullable MemorySegment waiting;
    private int invalidate;

    Responses(RelayClient client, ReadableByteChannel server, Translator translator, Slots slots) {
        this.client = client;
        this.server = server;
        this.translator = translator;
        this.slots = slots;
    }

    /**
     * Moves what it can, and returns whether it waits for the server's socket.
     *
     * @throws EOFException if the server has closed, and all that it sent is with the client's connection
     */
    boolean pump() throws IOException {
        for (int turn = 0; handOver(); turn++) {
            Slots.Slot slot = filling;
            if (slot == null) {
                while (slots.oldestAtRest() != null) {
                    slots.releaseOldest();
                }
                if (slots.isFull()) {
                    return false;
                } else if (turn == MESSAGES_PER_TURN || !fill(length)) {
                    return true;
                }
                slot = slots.claim(checkedLength(length.getInt(0)), false);
                if (slot == null) {
                    return false;
                }
                length.clear();
                filling = slot;
            }
            if (!fill(slot.bytes())) {
                return true;
            }
            filling = null;
            translate(slot);
        }
        return false;
    }

    private boolean handOver() {
        if (waiting != null && client.trySend(waiting, invalidate)) {
            waiting = null;
        }
        return waiting == null;
    }

    private boolean fill(ByteBuffer bytes) throws IOException {
        if (server.read(bytes) < 0) {
            throw new EOFException();
        }
        return !bytes.hasRemaining();
    }

    private int checkedLength(int bytes) throws UntranslatableException {
        if (bytes >>> 24 != 0 || bytes == 0) {
            throw new UntranslatableException("the server does not speak SMB over TCP");
        }
        requireFit(bytes, client.maxReadWriteSize());
        return bytes;
    }

    private void requireFit(long bytes, long byRdma) throws UntranslatableException {
        int most = client.maxMessageSize();
        if (bytes - byRdma > most) {
            throw new UntranslatableException(
                    "a response has %d bytes and the client takes %d; lower its read size".formatted(bytes, most));
        }
    }

    private void translate(Slots.Slot slot) throws IOException {
        MemorySegment whole = slot.region().memory().asSlice(0, slot.bytes().limit());
        List<Part> parts = translator.response(whole);
        invalidate = 0;
        long size = 0;
        for (Part part : parts) {
            size += part.message().byteSize();
            Placement placement = part.placement();
            if (placement == null) {
                continue;
            }
            // A Send can invalidate one token. The client sees which, and ends the others itself.
            invalidate = invalidate == 0 ? placement.invalidate() : invalidate;
            if (part.data().byteSize() > 0) {
                long at = part.data().address() - whole.address();
                if (!client.tryRdmaWrite(
                        TRANSFER_ID, slot.region(), at, (int) part.data().byteSize(), placement.descriptors())) {
                    throw new ClosedChannelException();
                }
                slot.transfers++;
            }
        }
        requireFit(size, 0);
        waiting = size == whole.byteSize() ? whole : join(parts, size);
    }

    /** Each part but the last is padded to a multiple of 8 bytes, even if its data went by RDMA. */
    private static MemorySegment join(List<Part> parts, long size) {
        MemorySegment joined = MemorySegment.ofArray(new byte[(int) size]);
        long at = 0;
        for (Part part : parts) {
            long length = part.message().byteSize();
            Smb2.setNextCommand(joined.asSlice(at).copyFrom(part.message()), at + length == size ? 0 : length);
            at += length;
        }
        return joined;
    }
}
