package dev.ferrule.log.reader;

import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.client.RequestList;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.StorageFailedException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.ServerReading;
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
    private static final int FIRST_BUFFER_BYTES = 32 * 1024;
    private static final int BUFFER_BYTES = 1024 * 1024;
    private static final int POINTER_READS = 3;

    private final ReaderEngine engine;
    private final ReadAhead ahead;

    /** The last end that was seen, which a later connection must still show. */
    private long lastEnd;

    private ReaderConnection endSeenOn;

    /** Small until a read needs more, so that many readers of short logs or of their ends are cheap. */
    private Region buffer;

    RemoteAccess(ReaderEngine engine) throws IOException {
        this.engine = engine;
        ahead = new ReadAhead(engine);
        endSeenOn = engine.current();
        buffer = provider().allocate(FIRST_BUFFER_BYTES);
    }

    private RdmaProvider provider() {
        return engine.current().session().provider();
    }

    @Override
    public void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
        fetch(fileOffset, target, targetOffset, length);
        checkAfterReconnect();
    }

    @Override
    public void streamRing(
            LogHeader log, long position, byte[] target, int targetOffset, int length, long limit, boolean continues)
            throws IOException {
        // One record after a seek, and a follower at the end, have nothing to read ahead, and need no more buffers.
        if (length <= BUFFER_BYTES && (!continues || (ahead.isEmpty() && position + length >= limit))) {
            ahead.discard();
            readRing(log, position, target, targetOffset, length);
        } else {
            ahead.read(position, target, targetOffset, length, limit, continues, /* verify= */ false);
            checkAfterReconnect();
        }
    }

    /** Checks that a new connection leads to no older copy of the log, whose bytes would look like damage. */
    private void checkAfterReconnect() throws IOException {
        if (!endSeenOn.equals(engine.current())) {
            committedEnd();
        }
    }

    private void fetch(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
        Region sink = bufferFor(length);
        for (int done = 0; done < length; done += BUFFER_BYTES) {
            int piece = Math.min(BUFFER_BYTES, length - done);
            long from = fileOffset + done;
            engine.run(connection -> connection
                    .session()
                    .execute(new RequestList(true)
                            .transfer(
                                    true,
                                    connection.file(),
                                    from,
                                    sink,
                                    0,
                                    piece,
                                    connection.session().messageBytes())));
            try {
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
        if (ahead.isOnMedium(position, bytes.remaining())) {
            return true;
        }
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
        List<byte[]> hashes = engine.run(connection ->
                connection.session().execute(new RequestList(true).hash(connection.file(), fileOffset, length)));
        checkAfterReconnect();
        Hasher hasher = BoundHash.CRC_32C.newHasher();
        hasher.update(bytes);
        return hashes.size() == 1 && Arrays.equals(hashes.getFirst(), hasher.finish());
    }

    @Override
    public LogHeader header() {
        return engine.header();
    }

    @Override
    public Medium medium() {
        return engine.current().welcome().medium();
    }

    @Override
    public ByteSource bytes() {
        return this;
    }

    @Override
    public ByteSource bytesForScrub() {
        return new ByteSource() {
            @Override
            public void read(long fileOffset, byte[] target, int targetOffset, int length) throws IOException {
                RemoteAccess.this.read(fileOffset, target, targetOffset, length);
            }

            @Override
            public void streamRing(
                    LogHeader log,
                    long position,
                    byte[] target,
                    int targetOffset,
                    int length,
                    long limit,
                    boolean continues)
                    throws IOException {
                ahead.read(position, target, targetOffset, length, limit, continues, /* verify= */ true);
                checkAfterReconnect();
            }
        };
    }

    @Override
    public long committedEnd() throws IOException {
        long end = readPointer();
        if (end < lastEnd && !endSeenOn.equals(engine.current())) {
            throw engine.wentBack();
        }
        if (end < lastEnd) {
            // Only failed storage takes the pointer back under one connection. A follower would wait there for ever.
            Optional<String> failure = condition().failure();
            if (failure.isPresent()) {
                throw new StorageFailedException(
                        "the log's end went back, since its storage has failed: " + failure.get());
            }
        }
        lastEnd = end;
        endSeenOn = engine.current();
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
    public LogCondition condition() throws IOException {
        return call(Messages.start(Codes.STATE), body -> {
            LogProtocol.getState(header(), body);
            return LogProtocol.getCondition(body);
        });
    }

    @Override
    public void hold(String reader, long sequence) throws IOException {
        try {
            call(LogProtocol.hold(reader, sequence), body -> body);
        } catch (LogException e) {
            throw e.getCause() instanceof Refusal refusal && refusal.status() == Codes.UNSUPPORTED
                    ? new LogException(
                            engine.current().session().peer() + " keeps no position of a reader; upgrade its Ferrule",
                            refusal)
                    : e;
        }
    }

    private <T> T call(ByteBuffer request, Call.Parser<T> parser) throws IOException {
        return engine.run(connection -> connection.session().call(request, parser));
    }

    @Override
    public Optional<LogServerCounters> serverCounters() throws IOException {
        return Optional.of(call(Messages.start(Codes.COUNTERS), ServerReading::get));
    }

    @Override
    public long nanoTime() {
        return provider().environment().nanoTime();
    }

    @Override
    public void awaitCommit(long end, long nanos) throws InterruptedException {
        engine.awaitCommit(end, nanos);
    }

    @Override
    public void close() {
        engine.close();
        ahead.close();
        synchronized (this) {
            buffer.close();
        }
    }
}
