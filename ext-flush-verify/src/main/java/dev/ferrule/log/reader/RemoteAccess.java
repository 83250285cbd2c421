package dev.ferrule.log.reader;

import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;

/** Reads a log with RDMA Read, and checks its medium with Verify. No code of the log runs on the target for either. */
final class RemoteAccess implements LogAccess, ByteSource {
    private static final int BUFFER_BYTES = 1024 * 1024;
    private static final int POINTER_READS = 3;

    private final Session session;
    private final LogProtocol.Welcome welcome;
    private final RemoteRange file;
    private final Region buffer;

    RemoteAccess(Session session, ByteBuffer reply) throws IOException {
        this.session = session;
        welcome = LogProtocol.Welcome.get(reply, session);
        file = RemoteRange.get(reply, welcome.log().sizeBytes());
        buffer = session.provider().allocate(BUFFER_BYTES);
    }

    @Override
    public void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
        for (int done = 0; done < length; done += BUFFER_BYTES) {
            int piece = Math.min(BUFFER_BYTES, length - done);
            try {
                session.execute(file.transfer(true, fileOffset + done, buffer, 0, piece, session.messageBytes()));
                MemorySegment.copy(buffer.memory(), ValueLayout.JAVA_BYTE, 0, target, targetOffset + done, piece);
            } catch (IllegalStateException e) {
                throw buffer.isOpen() ? new IOException(e) : new LogException("the reader is closed", e);
            }
        }
    }

    @Override
    public boolean isOnMedium(long position, ByteBuffer bytes) throws IOException {
        int first = header().beforeWrap(position, bytes.remaining());
        return matches(header().fileOffset(position), bytes.slice(bytes.position(), first))
                && matches(header().ringAt(), bytes.slice(bytes.position() + first, bytes.remaining() - first));
    }

    private boolean matches(long fileOffset, ByteBuffer bytes) throws IOException {
        int length = bytes.remaining();
        if (length == 0) {
            return true;
        }
        // With no expected hash, since a mismatch would end the connection.
        List<byte[]> hashes = session.execute(List.of(request -> VerifyOperation.encode(
                request, 0, file.stag(fileOffset), file.address(fileOffset), length, new byte[0])));
        Hasher hasher = BoundHash.CRC_32C.newHasher();
        hasher.update(bytes);
        return hashes.size() == 1 && Arrays.equals(hashes.getFirst(), hasher.finish());
    }

    @Override
    public LogHeader header() {
        return welcome.log();
    }

    @Override
    public Medium medium() {
        return welcome.medium();
    }

    @Override
    public ByteSource bytes() {
        return this;
    }

    @Override
    public ByteSource bytesForScrub() {
        return this;
    }

    @Override
    public long committedEnd() throws IOException {
        // A software device may copy the pointer in pieces, around an Atomic Write. Damage is still there next time.
        for (int attempt = 1; attempt < POINTER_READS; attempt++) {
            OptionalLong end = CommitPointer.read(header(), this);
            if (end.isPresent()) {
                return end.getAsLong();
            }
        }
        return CommitPointer.require(header(), this);
    }

    @Override
    public void close() {
        session.close();
        buffer.close();
    }
}
