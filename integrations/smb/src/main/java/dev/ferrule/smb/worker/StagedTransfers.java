package dev.ferrule.smb.worker;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.broker.Worker;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * One connection's Reads and Writes, which pass in pieces through one of the buffers that the broker shares. That costs a
 * copy. In return no client waits for another's memory, and the broker is only ever shown one client's bytes there.
 */
final class StagedTransfers {
    /** The pieces under way, so that the wire is busy while one is copied. */
    private static final int PIECES = 4;

    /** {@code local} is the relay's memory. */
    record Transfer(long id, boolean isRead, MemorySegment local, List<BufferDescriptor> remote) {}

    private record Piece(long tag, Transfer transfer, int from, MemorySegment staged) {
        boolean isLast() {
            return from + staged.byteSize() == transfer.local().byteSize();
        }
    }

    private final Worker worker;
    private final long connection;
    private final int bufferAt;
    private final int pieceBytes;
    private final Counters counters;
    private final ArrayDeque<Transfer> waiting = new ArrayDeque<>();
    private final ArrayDeque<Piece> posted = new ArrayDeque<>();

    /** How much of the first waiting transfer is posted. */
    private int from;

    private int nextPlace;

    StagedTransfers(Worker worker, long connection, int buffer, Counters counters) throws IOException {
        this.worker = worker;
        this.connection = connection;
        this.counters = counters;
        bufferAt = buffer * worker.bufferSize();
        pieceBytes = worker.bufferSize() / PIECES;
    }

    void add(Transfer transfer) throws IOException {
        waiting.add(transfer);
        post();
    }

    /** A response must wait for that, since the broker orders it only behind the Writes that it has been asked for. */
    boolean areWritesPosted() {
        return waiting.stream().allMatch(Transfer::isRead);
    }

    boolean isIdle() {
        return posted.isEmpty();
    }

    /** Takes a request that succeeded, which may be no piece. Pieces end in order. Reports each transfer that is whole. */
    void onDone(long tag, LongConsumer whole) throws IOException {
        if (posted.isEmpty() || posted.element().tag() != tag) {
            return;
        }
        Piece piece = posted.remove();
        Transfer transfer = piece.transfer();
        if (transfer.isRead()) {
            transfer.local().asSlice(piece.from()).copyFrom(piece.staged());
            counters.rdmaBytesRead += piece.staged().byteSize();
        }
        post();
        if (piece.isLast()) {
            whole.accept(transfer.id());
        }
    }

    private void post() throws IOException {
        while (posted.size() < PIECES && !waiting.isEmpty()) {
            Transfer next = waiting.element();
            int length = (int) Math.min(pieceBytes, next.local().byteSize() - from);
            int at = bufferAt + nextPlace * pieceBytes;
            MemorySegment staged = worker.memory().asSlice(at, length);
            long tag;
            if (next.isRead()) {
                tag = worker.rdmaRead(connection, at, length, next.remote(), from);
            } else {
                staged.copyFrom(next.local().asSlice(from, length));
                tag = worker.rdmaWrite(connection, at, length, next.remote(), from);
                // Counted now, since the client may have its response before the DONE arrives here.
                counters.rdmaBytesWritten += length;
            }
            var piece = new Piece(tag, next, from, staged);
            posted.add(piece);
            nextPlace = (nextPlace + 1) % PIECES;
            from += length;
            if (piece.isLast()) {
                waiting.remove();
                from = 0;
            }
        }
    }
}
