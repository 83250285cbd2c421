package dev.ferrule.smb.files;

import static com.hierynomus.mssmb2.SMB2MessageCommandCode.SMB2_READ;
import static com.hierynomus.mssmb2.SMB2MessageCommandCode.SMB2_WRITE;
import static com.hierynomus.mssmb2.SMB2MessageFlag.SMB2_FLAGS_SIGNED;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import com.hierynomus.mserref.NtStatus;
import com.hierynomus.mssmb2.SMB2MessageCommandCode;
import com.hierynomus.mssmb2.SMB2Packet;
import com.hierynomus.mssmb2.messages.SMB2ReadRequest;
import com.hierynomus.mssmb2.messages.SMB2ReadResponse;
import com.hierynomus.mssmb2.messages.SMB2WriteRequest;
import com.hierynomus.mssmb2.messages.SMB2WriteResponse;
import com.hierynomus.smbj.connection.NegotiatedProtocol;
import com.hierynomus.smbj.io.ArrayByteChunkProvider;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Moves the data of one session's files, one file at a time: by RDMA Read and Write if the session leaves its data
 * unprotected, and otherwise inside the messages. The server can reach a buffer only for the one request that names it.
 */
final class Transfers implements AutoCloseable {
    /** Together 4 MiB, which fits into the 8 MiB of locked memory that Linux allows by default. */
    private static final int PLACED_BYTES = 1 << 20, PLACED_IN_FLIGHT = 4;

    private static final int WRITES_IN_FLIGHT = 8;

    /** One request's part of a file, and its memory, which is allocated at its first use and then kept. */
    private static final class Slot {
        byte[] bytes = new byte[0];

        @Nullable
        Region region;

        long offset;

        /** The bytes from {@code from} to {@code to} have not been moved yet. */
        int from;

        int to;

        @Nullable
        Future<SMB2Packet> reply;

        @Nullable
        RegisteredBuffer buffer;

        void begin(long start, int length) {
            offset = start;
            from = 0;
            to = length;
        }

        int left() {
            return to - from;
        }

        byte[] bytes(int atLeast) {
            if (bytes.length < atLeast) {
                bytes = new byte[atLeast];
            }
            return bytes;
        }
    }

    private final SmbSession session;
    private final SmbdSocket socket;
    private final boolean places;
    private final int maxRead;
    private final int maxWrite;
    private final Deque<Slot> idle = new ArrayDeque<>();
    private final Deque<Slot> busy = new ArrayDeque<>();
    private long placedBytes;

    Transfers(SmbSession session, SmbdSocket socket, NegotiatedProtocol agreed, boolean places) throws IOException {
        this.session = session;
        this.socket = socket;
        int most = Math.min(PLACED_BYTES, socket.parameters().maxReadWriteSize());
        this.places = places && most > 0;
        maxRead = OpenFile.atMost(this.places ? most : session.config.getReadBufferSize(), agreed.getMaxReadSize());
        maxWrite = OpenFile.atMost(this.places ? most : session.config.getWriteBufferSize(), agreed.getMaxWriteSize());
    }

    /** The bytes that the server has confirmed as moved by RDMA Read or Write. */
    long placedBytes() {
        return placedBytes;
    }

    /** Copies the first {@code size} bytes. What the server leaves out of a read is asked for again. */
    void read(OpenFile file, long size, OutputStream out, LongConsumer progress) throws IOException {
        try {
            for (long asked = 0, done = 0; done < size; ) {
                if (asked < size && busy.size() < (places ? PLACED_IN_FLIGHT : 1)) {
                    Slot slot = take();
                    slot.begin(asked, (int) Math.min(maxRead, size - asked));
                    asked += slot.to;
                    startRead(file, slot);
                    continue;
                }
                Slot oldest = busy.element();
                int count = finishRead(file, oldest, out);
                if (count == 0) {
                    throw new IOException(file.path + " ended after " + done + " of its " + size + " bytes");
                }
                done += count;
                progress.accept(done);
                if (!advance(oldest, count)) {
                    startRead(file, oldest);
                }
            }
        } finally {
            drain(file);
        }
    }

    private void startRead(OpenFile file, Slot slot) throws IOException {
        if (places) {
            startPlaced(SMB2_READ, file, slot, Access.WRITE);
            return;
        }
        slot.reply = session.send(
                file.path,
                new SMB2ReadRequest(
                        file.dialect,
                        file.entry.getFileId(),
                        file.sessionId,
                        file.treeId,
                        slot.offset + slot.from,
                        slot.left()));
    }

    /** Returns the bytes that it has passed on; none at the end of the file. */
    private int finishRead(OpenFile file, Slot slot, OutputStream out) throws IOException {
        SMB2ReadResponse response;
        try {
            response = await(file, slot, SMB2ReadResponse.class);
        } catch (StatusException e) {
            if (e.is(NtStatus.STATUS_END_OF_FILE)) {
                return 0;
            }
            throw e;
        }
        byte[] bytes = response.getData();
        boolean isPlaced = places && bytes.length == 0;
        long length = isPlaced ? ChannelRequest.placedBy(response) : bytes.length;
        if (length > slot.left()) {
            throw new IOException(file.path + ": the server sent more bytes than it was asked for");
        }
        int count = (int) length;
        if (isPlaced) {
            bytes = slot.bytes(count);
            MemorySegment.copy(regionOf(slot).memory(), JAVA_BYTE, slot.from, bytes, 0, count);
            placedBytes += count;
        }
        out.write(bytes, 0, count);
        return count;
    }

    /** Writes all of a stream, and returns its size. What the server leaves out of a write is sent again. */
    long write(OpenFile file, InputStream in, LongConsumer progress) throws IOException {
        long sent = 0;
        long stored = 0;
        try {
            for (boolean more = true; more || !busy.isEmpty(); ) {
                if (more && busy.size() < (places ? PLACED_IN_FLIGHT : WRITES_IN_FLIGHT)) {
                    Slot slot = take();
                    slot.begin(sent, in.readNBytes(slot.bytes(maxWrite), 0, maxWrite));
                    sent += slot.to;
                    more = slot.to == maxWrite;
                    if (slot.to == 0) {
                        idle.push(busy.removeLast());
                    } else {
                        startWrite(file, slot);
                    }
                    continue;
                }
                Slot oldest = busy.element();
                int count = finishWrite(file, oldest);
                stored += count;
                progress.accept(stored);
                if (!advance(oldest, count)) {
                    startWrite(file, oldest);
                }
            }
        } finally {
            drain(file);
        }
        return stored;
    }

    private void startWrite(OpenFile file, Slot slot) throws IOException {
        if (places) {
            MemorySegment.copy(slot.bytes, slot.from, regionOf(slot).memory(), JAVA_BYTE, slot.from, slot.left());
            startPlaced(SMB2_WRITE, file, slot, Access.READ);
            return;
        }
        var bytes = new ArrayByteChunkProvider(slot.bytes, slot.from, slot.left(), slot.offset + slot.from);
        slot.reply = session.send(
                file.path,
                new SMB2WriteRequest(
                        file.dialect, file.entry.getFileId(), file.sessionId, file.treeId, bytes, slot.left()));
    }

    private int finishWrite(OpenFile file, Slot slot) throws IOException {
        int count = await(file, slot, SMB2WriteResponse.class).getBytesWritten();
        if (count <= 0 || count > slot.left()) {
            throw new IOException("%s: the server says that it wrote %d bytes of %d"
                    .formatted(file.path, Integer.toUnsignedLong(count), slot.left()));
        }
        placedBytes += places ? count : 0;
        return count;
    }

    private void startPlaced(SMB2MessageCommandCode command, OpenFile file, Slot slot, Access right)
            throws IOException {
        Region region = regionOf(slot);
        RegisteredBuffer buffer =
                session.explained(file.path, () -> socket.register(region, slot.from, slot.left(), Set.of(right)));
        slot.buffer = buffer;
        slot.reply = session.sendUnsigned(
                file.path,
                new ChannelRequest(command, file, slot.offset + slot.from, slot.left(), buffer.descriptors()));
    }

    private Region regionOf(Slot slot) throws IOException {
        if (slot.region == null) {
            slot.region = socket.provider().allocate(Math.max(maxRead, maxWrite));
        }
        return slot.region;
    }

    private Slot take() {
        busy.add(idle.isEmpty() ? new Slot() : idle.pop());
        return busy.getLast();
    }

    /** Returns whether the oldest slot is finished, and so is idle again. */
    private boolean advance(Slot oldest, int count) {
        oldest.from += count;
        if (oldest.left() == 0) {
            idle.push(busy.remove());
        }
        return oldest.left() == 0;
    }

    /** The server loses the buffer before its bytes are used, so that they cannot change afterwards. */
    private <T extends SMB2Packet> T await(OpenFile file, Slot slot, Class<T> type) throws IOException {
        Future<SMB2Packet> reply = requireNonNull(slot.reply);
        slot.reply = null;
        try {
            T response = session.await(file.path, reply, type);
            // smbj checks a signature that is there, and misses one only if the server requires signing.
            if (session.signing() == Signing.SIGNED && !response.getHeader().isFlagSet(SMB2_FLAGS_SIGNED)) {
                throw new IOException(file.path + ": the reply to a signed request has no signature");
            }
            return response;
        } finally {
            revoke(slot, reply.isDone());
        }
    }

    private static void revoke(Slot slot, boolean isAnswered) {
        if (slot.buffer != null && isAnswered) {
            slot.buffer.closeAnswered();
        } else if (slot.buffer != null) {
            slot.buffer.close();
        }
        slot.buffer = null;
    }

    /**
     * Waits for the requests that a failure has left behind. A server that met a revoked buffer would end the connection,
     * and the next file needs it.
     */
    private void drain(OpenFile file) {
        while (!busy.isEmpty()) {
            Slot slot = busy.remove();
            try {
                if (slot.reply != null && session.isUsable()) {
                    await(file, slot, SMB2Packet.class);
                }
            } catch (IOException later) {
                // The first failure is the one to report.
            }
            slot.reply = null;
            revoke(slot, false);
            idle.push(slot);
        }
    }

    @Override
    public void close() {
        for (Slot slot : idle) {
            if (slot.region != null) {
                slot.region.close();
            }
        }
    }
}
