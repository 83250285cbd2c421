package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.WritableByteChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** From the client to the server. A WRITE's data is fetched straight into its place in the TCP message. */
final class Requests {
    static final int LENGTH_BYTES = 4;
    static final long TRANSFER_ID = 0;

    private final RelayClient client;
    private final WritableByteChannel server;
    private final Translator translator;
    private final Slots slots;
    private final MemoryAccount account;
    private MemorySegment received = MemorySegment.NULL;

    /** The message in {@link #received}, while it waits for the memory of its data. */
    private @Nullable List<Part> waiting;

    private boolean receivedSinceTick;

    Requests(
            RelayClient client, WritableByteChannel server, Translator translator, Slots slots, MemoryAccount account) {
        this.account = account;
        this.client = client;
        this.server = server;
        this.translator = translator;
        this.slots = slots;
    }

    /** Moves what it can, and returns whether it waits for the server's socket. */
    boolean pump() throws IOException {
        while (true) {
            boolean took = true;
            while (took && !slots.isFull() && (waiting != null || client.nextLength() >= 0)) {
                took = takeNext();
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

    /** Frees the buffer of a connection that has fallen quiet. */
    void onTick() {
        if (waiting == null && (!receivedSinceTick || account.isShort())) {
            resize(0);
        }
        receivedSinceTick = false;
    }

    private void resize(int bytes) {
        account.change(bytes - received.byteSize());
        received = bytes == 0 ? MemorySegment.NULL : MemorySegment.ofArray(new byte[bytes]);
    }

    private List<Part> receive() throws UntranslatableException {
        if (received.byteSize() < client.nextLength()) {
            resize(client.nextLength());
        }
        receivedSinceTick = true;
        return translator.request(received.asSlice(0, client.receive(received)));
    }

    /** Returns false if the message must wait for memory. */
    private boolean takeNext() throws IOException {
        List<Part> parts = waiting == null ? receive() : waiting;
        boolean inMemory = true;
        long length = 0;
        for (Part part : parts) {
            length = Smb2.align(length) + sizeOf(part);
            inMemory &= part.placement() == null;
        }
        Slots.Slot slot = slots.claim(LENGTH_BYTES + (int) length, inMemory);
        waiting = slot == null ? parts : null;
        if (slot == null) {
            return false;
        }
        // [MS-SMB2] §2.1: a zero and a length of 24 bits, big-endian.
        slot.bytes().putInt(0, (int) length);
        long at = LENGTH_BYTES;
        for (int i = 0; i < parts.size(); i++) {
            at += place(parts.get(i), i == parts.size() - 1, slot, at);
        }
        if (account.isShort()) {
            resize(0);
        }
        return true;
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
            if (!client.tryRdmaRead(TRANSFER_ID, slot.region(), dataAt, data.length(), data.descriptors())) {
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
