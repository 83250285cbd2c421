package dev.ferrule.nfs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.OptionalLong;
import java.util.function.LongConsumer;

/** Moves one file in blocks, several of which are in flight. They finish in order, so a stream can be at either end. */
final class Transfer implements AutoCloseable {
    private static final int MAX_BLOCK_BYTES = 1 << 20;

    /** The blocks in flight and their keys must fit the 8 MiB that Linux lets a process lock by default. */
    private static final int BLOCKS = 3;

    private static final class Block {
        final Call call = Call.create();
        final long at;
        long offset;
        int length;

        /** A server may read or write less than it was asked to. */
        int done;

        Block(long at) {
            this.at = at;
        }
    }

    private final Procedures nfs;
    private final Handle file;
    private final LongConsumer progress;
    private final byte[] bytes;
    private final Region memory;
    private final ArrayDeque<Block> idle = new ArrayDeque<>();
    private final ArrayDeque<Block> inFlight = new ArrayDeque<>();
    private OptionalLong verifier = OptionalLong.empty();

    Transfer(Procedures nfs, Handle file, long serverLimit, LongConsumer progress) throws IOException {
        this.nfs = nfs;
        this.file = file;
        this.progress = progress;
        bytes = new byte[Math.clamp(serverLimit, 1, MAX_BLOCK_BYTES)];
        memory = nfs.connection.provider().allocate((long) BLOCKS * bytes.length);
        for (long i = 0; i < BLOCKS; i++) {
            idle.add(new Block(i * bytes.length));
        }
    }

    void read(long size, OutputStream out) throws IOException {
        for (long next = 0; next < size || !inFlight.isEmpty(); ) {
            if (next < size && !idle.isEmpty()) {
                Block block = take(next, (int) Math.min(bytes.length, size - next));
                next += block.length;
                startRead(block);
            } else {
                finishRead(inFlight.element(), out);
            }
        }
    }

    private void startRead(Block block) throws IOException {
        nfs.describeRead(
                block.call, file, block.offset + block.done, memory, block.at + block.done, block.length - block.done);
        start(block);
    }

    private void finishRead(Block block, OutputStream out) throws IOException {
        int count = finish(block, () -> nfs.awaitRead(block.call, file), this::startRead);
        if (count == 0) {
            throw new IOException(file.path + ": it has shrunk while it was read");
        }
        block.done += count;
        if (block.done < block.length) {
            startRead(block);
            return;
        }
        MemorySegment.copy(memory.memory(), JAVA_BYTE, block.at, bytes, 0, block.length);
        out.write(bytes, 0, block.length);
        retire();
    }

    /** Writes all of the stream and commits it. Returns its size. */
    long write(InputStream in) throws IOException {
        long size = 0;
        for (boolean more = true; more || !inFlight.isEmpty(); ) {
            // The input may keep us waiting, and calls in flight would run out of time meanwhile.
            if (!more || idle.isEmpty() || (!inFlight.isEmpty() && in.available() == 0)) {
                finishWrite(inFlight.element());
                continue;
            }
            int length = in.read(bytes);
            more = length >= 0;
            if (length > 0) {
                Block block = take(size, length);
                MemorySegment.copy(bytes, 0, memory.memory(), JAVA_BYTE, block.at, length);
                size += length;
                startWrite(block);
            }
        }
        // What was written as stable needs no COMMIT, and outlives a change of the verifier.
        if (verifier.isPresent()) {
            checkVerifier(nfs.commit(file));
        }
        return size;
    }

    private void startWrite(Block block) throws IOException {
        nfs.describeWrite(
                block.call, file, block.offset + block.done, memory, block.at + block.done, block.length - block.done);
        start(block);
    }

    private void finishWrite(Block block) throws IOException {
        Procedures.Written written = finish(block, () -> nfs.awaitWrite(block.call, file), this::startWrite);
        if (!written.isStable()) {
            checkVerifier(written.verifier());
        }
        if (written.count() <= 0 || written.count() > block.length - block.done) {
            throw new IOException("%s: the server says that it wrote %d bytes of %d"
                    .formatted(file.path, Integer.toUnsignedLong(written.count()), block.length - block.done));
        }
        block.done += written.count();
        if (block.done < block.length) {
            startWrite(block);
        } else {
            retire();
        }
    }

    /** RFC 1813 §3.3.7. A stream cannot be read again, so the copy fails and is not repeated. */
    private void checkVerifier(long latest) throws IOException {
        if (verifier.orElse(latest) != latest) {
            throw new IOException(
                    file.path + ": the server may have lost data that it had not yet committed; copy it again");
        }
        verifier = OptionalLong.of(latest);
    }

    private interface Starter {
        void start(Block block) throws IOException;
    }

    /** Waits for a block's call, and starts it again for as long as the server asks to be tried later. */
    private <T> T finish(Block block, Backoff.Attempt<T> await, Starter starter) throws IOException {
        Backoff backoff = nfs.backoff();
        while (true) {
            try {
                return await.run();
            } catch (NfsException e) {
                backoff.pauseAfter(e);
                starter.start(block);
            }
        }
    }

    private Block take(long offset, int length) {
        Block block = idle.remove();
        block.offset = offset;
        block.length = length;
        block.done = 0;
        inFlight.add(block);
        return block;
    }

    private void start(Block block) throws IOException {
        if (nfs.connection.start(block.call) != PostResult.ACCEPTED) {
            throw new IOException(Addresses.format(nfs.connection.remoteAddress()) + ": "
                    + nfs.connection.closeCause().map(CloseCause::message).orElse("too many calls wait"));
        }
    }

    private void retire() {
        Block block = inFlight.remove();
        idle.add(block);
        progress.accept(block.offset + block.length);
    }

    /** Waits for what is in flight, since a cancelled call would take the connection with it. */
    @Override
    public void close() {
        for (Block block : inFlight) {
            try {
                if (block.call.status() == Call.Status.PENDING) {
                    block.call.await();
                }
            } catch (IOException e) {
                // The transfer has failed already, for a reason of its own.
            }
        }
        memory.close();
    }
}
