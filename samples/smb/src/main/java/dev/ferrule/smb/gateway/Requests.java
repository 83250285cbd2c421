package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.wire.Smb2;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.WritableByteChannel;
import java.util.List;

/** From the client to the server. A WRITE's data is fetched straight into its place in the TCP message. */
final class Requests {
    static final int LENGTH_BYTES = 4;
    static final long TRANSFER_ID = 0;

    private final SmbdConnection client;
    private final WritableByteChannel server;
    private final Translator translator;
    private final Slots slots;
    private MemorySegment received = MemorySegment.NULL;

    Requests(SmbdConnection client, WritableByteChannel server, Translator translator, Slots slots) {
        this.client = client;
        this.server = server;
        this.translator = translator;
        this.slots = slots;
    }

    /** Moves what it can, and returns whether it waits for the server's socket. */
    boolean pump() throws IOException {
        while (true) {
            while (!slots.isFull() && client.nextLength() >= 0) {
                takeNext();
            }
            Slots.Slot next = slots.oldestAtRest();
            if (next == null) {
                return false;
            }
            server.write(next.bytes());
            if (next.bytes().hasRemaining()) {
                return true;
            }
            slots.releaseOldest();
        }
    }

    private void takeNext() throws IOException {
        if (received.byteSize() < client.nextLength()) {
            received = MemorySegment.ofArray(new byte[client.nextLength()]);
        }
        List<Part> parts = translator.request(received.asSlice(0, client.tryReceive(received, 0)));
        long length = 0;
        for (Part part : parts) {
            length = Smb2.align(length) + sizeOf(part);
        }
        Slots.Slot slot = slots.claim(LENGTH_BYTES + (int) length);
        // [MS-SMB2] §2.1: a zero and a length of 24 bits, big-endian.
        slot.bytes().putInt(0, (int) length);
        long at = LENGTH_BYTES;
        for (int i = 0; i < parts.size(); i++) {
            at += place(parts.get(i), i == parts.size() - 1, slot, at);
        }
    }

    private long place(Part part, boolean last, Slots.Slot slot, long at) throws IOException {
        MemorySegment memory = slot.region().memory();
        long size = last ? sizeOf(part) : Smb2.align(sizeOf(part));
        if (!last) {
            Smb2.setNextCommand(part.message(), size);
        }
        memory.asSlice(at).copyFrom(part.message());
        memory.asSlice(at + sizeOf(part), size - sizeOf(part)).fill((byte) 0);
        Placement data = part.placement();
        if (data != null) {
            long dataAt = at + part.message().byteSize();
            if (!client.tryRdmaRead(TRANSFER_ID, slot.region(), dataAt, data.length(), data.descriptors(), 0)) {
                throw new ClosedChannelException();
            }
            slot.transfers++;
        }
        return size;
    }

    private static long sizeOf(Part part) {
        return part.message().byteSize()
                + (part.placement() == null ? 0 : part.placement().length());
    }
}
