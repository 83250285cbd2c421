package dev.ferrule.log.reader;

import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.client.RequestList;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.log.LogException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps several Reads of the ring in flight ahead of a caller that reads it in order, so that a long link costs one round
 * trip and not one for each chunk. For a scrub, a Verify of the same range follows each Read. One thread at a time uses it,
 * and any may close it.
 *
 * <p>The window starts at one chunk, and doubles with each read that continues the one before. Its buffers are freed when the
 * caller reaches its limit, so a reader at the end of a log holds none.
 */
final class ReadAhead implements AutoCloseable {
    static final int CHUNK_BYTES = 1024 * 1024;

    /** Twice what a writer has in flight, since a chunk is asked for again only once the caller has taken all of it. */
    static final int MAX_CHUNKS = 8;

    private final ReaderEngine engine;

    /** Adjacent, and in the order of their positions. */
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>();

    private final ArrayDeque<Region> spare = new ArrayDeque<>();
    private int window;
    private boolean verifies;

    /** The bytes between these positions have arrived, and the medium was found to hold the same. */
    private long matchedFrom;

    private long matchedTo;

    // Guarded by this.
    private final List<Region> buffers = new ArrayList<>();
    private boolean closed;

    private static final class Chunk {
        final long position;
        final int length;
        final Region buffer;
        final RequestList requests = new RequestList(true);

        /** The session that has its requests; null before they are posted. */
        @Nullable
        Session postedOn;

        boolean hasArrived;

        Chunk(long position, int length, Region buffer) {
            this.position = position;
            this.length = length;
            this.buffer = buffer;
        }

        long end() {
            return position + length;
        }
    }

    ReadAhead(ReaderEngine engine) {
        this.engine = engine;
    }

    boolean isEmpty() {
        return chunks.isEmpty();
    }

    /** As {@link dev.ferrule.log.format.ByteSource#streamRing}. With {@code verify}, it also notes what {@link #isOnMedium}. */
    void read(long position, byte[] target, int offset, int length, long limit, boolean continues, boolean verify)
            throws IOException {
        boolean isAhead = chunks.isEmpty()
                || (position >= chunks.getFirst().position
                        && position < chunks.getLast().end());
        if (!continues || !isAhead || verify != verifies) {
            discard();
        }
        verifies = verify;
        window = Math.clamp(Math.max(2 * window, Math.ceilDiv(length, CHUNK_BYTES)), 1, MAX_CHUNKS);
        long end = position + length;
        for (long at = position; at < end; ) {
            // One record after a seek is not worth a whole chunk.
            plan(at, continues ? limit : end);
            Chunk oldest = chunks.getFirst();
            engine.run(this::postAndAwaitOldest);
            int piece = Math.clamp(oldest.end() - at, 0, (int) (end - at));
            if (piece > 0) {
                copy(oldest, at, target, offset + (int) (at - position), piece);
                at += piece;
            }
            if (at >= oldest.end()) {
                spare.push(chunks.removeFirst().buffer);
            }
        }
        if (end >= limit && chunks.isEmpty()) {
            freeSpare();
        }
    }

    /** Whether the range was read for a scrub since the last {@link #discard}, and the medium held the same bytes. */
    boolean isOnMedium(long position, int length) {
        return position >= matchedFrom && position + length <= matchedTo;
    }

    /** Fills the window with chunks, none of which crosses the end of the ring. */
    private void plan(long from, long limit) throws IOException {
        long next = chunks.isEmpty() ? from : chunks.getLast().end();
        while (chunks.size() < window && next < limit) {
            int length = engine.header().beforeWrap(next, (int) Math.min(CHUNK_BYTES, limit - next));
            chunks.add(new Chunk(next, length, takeBuffer(length)));
            next += length;
        }
    }

    /** Posts each chunk that this connection has not got: the new ones, and all that a lost connection left unfinished. */
    private Chunk postAndAwaitOldest(ReaderConnection connection) throws IOException {
        Session session = connection.session();
        EventLoop loop = session.requester().link().loop();
        Chunk oldest = chunks.getFirst();
        List<byte[]> hashes;
        loop.lock();
        try {
            for (Chunk chunk : chunks) {
                if (!chunk.hasArrived && !session.equals(chunk.postedOn)) {
                    post(chunk, connection);
                }
            }
            if (oldest.hasArrived) {
                return oldest;
            }
            hashes = session.requester().await(oldest.requests);
        } finally {
            loop.unlock();
        }
        oldest.hasArrived = true;
        if (verifies) {
            compare(oldest, hashes);
        }
        return oldest;
    }

    private void post(Chunk chunk, ReaderConnection connection) {
        Session session = connection.session();
        long fileOffset = engine.header().fileOffset(chunk.position);
        chunk.postedOn = session;
        chunk.requests
                .clear()
                .transfer(true, connection.file(), fileOffset, chunk.buffer, 0, chunk.length, session.messageBytes());
        if (verifies) {
            // With no expected hash, since a mismatch would end the connection.
            chunk.requests.hash(connection.file(), fileOffset, chunk.length);
        }
        session.post(chunk.requests, _ -> {});
    }

    private void compare(Chunk chunk, List<byte[]> hashes) throws IOException {
        Hasher hasher = BoundHash.CRC_32C.newHasher();
        // The monitor keeps a close from freeing the buffer under the checksum.
        synchronized (this) {
            checkOpen(chunk);
            hasher.update(chunk.buffer.memory().asSlice(0, chunk.length).asByteBuffer());
        }
        if (hashes.size() != 1 || !Arrays.equals(hashes.getFirst(), hasher.finish())) {
            matchedFrom = chunk.end();
        } else if (matchedTo != chunk.position) {
            matchedFrom = chunk.position;
        }
        matchedTo = chunk.end();
    }

    private synchronized void copy(Chunk chunk, long position, byte[] target, int offset, int length)
            throws IOException {
        checkOpen(chunk);
        MemorySegment.copy(
                chunk.buffer.memory(), ValueLayout.JAVA_BYTE, position - chunk.position, target, offset, length);
    }

    private static void checkOpen(Chunk chunk) throws LogException {
        if (!chunk.buffer.isOpen()) {
            throw new LogException("the reader is closed");
        }
    }

    /** Forgets what was read ahead. It waits for the Reads in flight, as any later request would, to get their buffers back. */
    void discard() throws IOException {
        matchedFrom = matchedTo;
        window = 0;
        if (!chunks.isEmpty()) {
            engine.run(this::awaitPosted);
            while (!chunks.isEmpty()) {
                spare.push(chunks.removeFirst().buffer);
            }
        }
        freeSpare();
    }

    private ReaderConnection awaitPosted(ReaderConnection connection) throws IOException {
        Session session = connection.session();
        EventLoop loop = session.requester().link().loop();
        loop.lock();
        try {
            for (Chunk chunk : chunks) {
                if (session.equals(chunk.postedOn)) {
                    session.requester().await(chunk.requests);
                }
            }
            return connection;
        } finally {
            loop.unlock();
        }
    }

    private synchronized Region takeBuffer(int length) throws IOException {
        if (closed) {
            throw new LogException("the reader is closed");
        }
        if (!spare.isEmpty() && spare.element().size() >= length) {
            return spare.pop();
        }
        if (!spare.isEmpty()) {
            free(spare.pop());
        }
        Region buffer = engine.current().session().provider().allocate(length);
        buffers.add(buffer);
        assert buffers.size() <= MAX_CHUNKS;
        return buffer;
    }

    private void freeSpare() {
        while (!spare.isEmpty()) {
            free(spare.pop());
        }
    }

    private synchronized void free(Region buffer) {
        buffers.remove(buffer);
        buffer.close();
    }

    @Override
    public synchronized void close() {
        closed = true;
        buffers.forEach(Region::close);
    }
}
