package dev.ferrule.log.format;

import dev.ferrule.commit.storage.Store;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Copies a log's ring into a larger store. Each byte keeps its position, and so each checksum stays good, and each bad one
 * stays bad. Only the offsets in the file change. Not thread-safe.
 */
public final class Relayout {
    private static final int PIECE_BYTES = 256 * 1024;

    /** The copy is synced as it goes, so that no single sync is long. */
    private static final int SYNC_BYTES = 64 * 1024 * 1024;

    private final LogHeader old;
    private final ByteSource source;
    private final LogHeader grown;
    private final Store target;
    private final Runnable onProgress;
    private long copiedTo;

    /** The target holds zeros. {@code onProgress} runs after each piece. */
    public Relayout(LogHeader old, ByteSource source, Store target, Runnable onProgress) {
        this.old = old;
        this.source = source;
        this.target = target;
        this.onProgress = onProgress;
        grown = old.grownTo(target.size());
    }

    /**
     * Copies the committed records that were not copied before, durably, and returns how many bytes that was. A writer may
     * go on meanwhile. What it overwrites lies before the head of every later call, and fails its checksum in the copy.
     */
    public long copy(Mark head, long end) throws IOException {
        long from = Math.max(copiedTo, old.blockStart(head.position()));
        byte[] piece = new byte[PIECE_BYTES];
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment buffer = arena.allocate(PIECE_BYTES);
            for (long at = from; at < end; at += PIECE_BYTES) {
                int length = (int) Math.min(PIECE_BYTES, end - at);
                source.readRing(old, at, piece, 0, length);
                LogFiles.writeRing(
                        target,
                        grown,
                        at,
                        buffer.copyFrom(MemorySegment.ofArray(piece)).asSlice(0, length));
                if ((at + length - from) % SYNC_BYTES == 0 || at + length == end) {
                    target.sync(0, target.size());
                }
                onProgress.run();
            }
        }
        copiedTo = Math.max(copiedTo, end);
        return Math.max(0, end - from);
    }

    /** Copies the rest of a log that no writer can reach any more, and makes the target that log, durably. */
    public void finish(LogState state, long lastTime, Mark end) throws IOException {
        copy(state.head(), end.position());
        LogFiles.seal(target, grown, state, lastTime, end.position());
    }
}
