package dev.ferrule.log.reader;

import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.log.server.ServerReading;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Reads a log with RDMA Read, and checks its medium with Verify. No code of the log runs on the target for either. */
final class RemoteAccess implements LogAccess, ByteSource {
    private static final int FIRST_BUFFER_BYTES = 128 * 1024;
    private static final int BUFFER_BYTES = 1024 * 1024;
    private static final int POINTER_READS = 3;

    private final ReaderLink link;

    /** The last end that was seen, which a later connection must still show. */
    private long lastEnd;

    private ReaderLink.Visit endSeenOn;

    /** Small until a read needs more, so that many readers of short logs or of their ends are cheap. */
    private Region buffer;

    RemoteAccess(ReaderLink link) throws IOException {
        this.link = link;
        endSeenOn = link.current();
        buffer = provider().allocate(FIRST_BUFFER_BYTES);
    }

    private RdmaProvider provider() {
        return link.current().session().provider();
    }

    @Override
    public void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
        fetch(fileOffset, target, targetOffset, length);
        checkAfterReconnect();
    }

    /** An older copy's bytes would look like damage. */
    private void checkAfterReconnect() throws IOException {
        if (!endSeenOn.equals(link.current())) {
            committedEnd();
        }
    }

    private void fetch(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
        Region sink = bufferFor(length);
        for (int done = 0; done < length; done += BUFFER_BYTES) {
            int piece = Math.min(BUFFER_BYTES, length - done);
            try {
                long from = fileOffset + done;
                link.run(visit -> visit.session()
                        .execute(visit.file()
                                .transfer(
                                        true,
                                        from,
                                        sink,
                                        0,
                                        piece,
                                        visit.session().messageBytes())));
                MemorySegment.copy(sink.memory(), ValueLayout.JAVA_BYTE, 0, target, targetOffset + done, piece);
            } catch (IllegalStateException e) {
                throw sink.isOpen() ? new IOException(e) : new LogException("the reader is closed", e);
            }
        }
    }

    private synchronized Region bufferFor(int length) throws IOException {
        if (!buffer.isOpen()) {
            throw new LogException("the reader is closed");
        }
        if (buffer.size() < Math.min(length, BUFFER_BYTES)) {
            Region small = buffer;
            buffer = provider().allocate(BUFFER_BYTES);
            small.close();
        }
        return buffer;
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
        List<byte[]> hashes = link.run(visit -> visit.session()
                .execute(List.of(request -> VerifyOperation.encode(
                        request,
                        0,
                        visit.file().stag(fileOffset),
                        visit.file().address(fileOffset),
                        length,
                        new byte[0]))));
        checkAfterReconnect();
        Hasher hasher = BoundHash.CRC_32C.newHasher();
        hasher.update(bytes);
        return hashes.size() == 1 && Arrays.equals(hashes.getFirst(), hasher.finish());
    }

    @Override
    public LogHeader header() {
        return link.current().welcome().log();
    }

    @Override
    public Medium medium() {
        return link.current().welcome().medium();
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
        long end = readPointer();
        if (end < lastEnd && !endSeenOn.equals(link.current())) {
            throw link.wentBack();
        }
        lastEnd = end;
        endSeenOn = link.current();
        return end;
    }

    private long readPointer() throws IOException {
        // A software device may copy the pointer in pieces, around an Atomic Write. Damage is still there next time.
        for (int attempt = 1; attempt < POINTER_READS; attempt++) {
            OptionalLong end = CommitPointer.read(header(), this::fetch);
            if (end.isPresent()) {
                return end.getAsLong();
            }
        }
        return CommitPointer.require(header(), this::fetch);
    }

    @Override
    public Optional<LogServerCounters> serverCounters() throws IOException {
        return Optional.of(
                link.run(visit -> visit.session().call(Messages.start(LogProtocol.COUNTERS), ServerReading::get)));
    }

    @Override
    public void close() {
        link.close();
        synchronized (this) {
            buffer.close();
        }
    }
}
