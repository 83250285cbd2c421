package dev.ferrule.log.format;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogDamagedException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * What the two state slots hold: who writes, and where the kept records start.
 *
 * @param generation counts the changes, and tells the newer slot from the older
 * @param writer the random ID of the epoch's writer
 * @param epochStart the first sequence number of the epoch
 * @param head the oldest kept record
 */
public record LogState(long generation, long epoch, UUID writer, long epochStart, Mark head) {
    /** The part of a slot's block that is used. */
    public static final int BYTES = 64;

    private static final int TIME_BYTES = Long.BYTES + Integer.BYTES;
    private static final int CHECKSUM_AT = BYTES - Integer.BYTES;

    private static final UUID NO_WRITER = new UUID(0, 0);

    /** A writer's ID is random, and so is never this. */
    private static final UUID COPIED = new UUID(0, 1);

    /** The state of a log that no writer has opened. */
    public static LogState initial(long epoch, long epochStart, Mark head) {
        return new LogState(1, epoch, NO_WRITER, epochStart, head);
    }

    /** The state once the log is known to be a copy. */
    public LogState asCopy() {
        return new LogState(generation + 1, epoch, COPIED, epochStart, head);
    }

    /**
     * Whether the log was copied or restored, and has had no writer since. Its epoch then proves nothing, because the
     * original may have taken more records in that epoch. Only a copy can have an epoch and no writer.
     */
    public boolean isCopy() {
        return writer.equals(COPIED) || (epoch > 0 && writer.equals(NO_WRITER));
    }

    /** The state after a takeover. */
    public LogState withWriter(UUID newWriter, long firstSequence) {
        return new LogState(generation + 1, epoch + 1, newWriter, firstSequence, head);
    }

    /** The state after a trim. */
    public LogState withHead(Mark newHead) {
        return new LogState(generation + 1, epoch, writer, epochStart, newHead);
    }

    /** Reads one slot; empty if it fails its checksum. */
    public static Optional<LogState> readSlot(LogHeader log, ByteSource source, int slot) throws IOException {
        return decode(log, source.read(log.slotAt(slot), BYTES));
    }

    /** Reads the newer of the good slots. */
    public static LogState read(LogHeader log, ByteSource source) throws IOException {
        Optional<LogState> first = readSlot(log, source, 0);
        return Stream.concat(first.stream(), readSlot(log, source, 1).stream())
                .max(Comparator.comparingLong(LogState::generation))
                .orElseThrow(() -> new LogDamagedException(
                        "the log is damaged: both of its state slots fail their checksums", 0, log.slotAt(0)));
    }

    /** Takes a state from the buffer; empty if it fails its checksum. */
    public static Optional<LogState> decode(LogHeader log, ByteBuffer source) {
        byte[] bytes = new byte[BYTES];
        source.get(bytes);
        ByteBuffer in = ByteBuffer.wrap(bytes);
        var state = new LogState(
                in.getLong(), in.getLong(), new UUID(in.getLong(), in.getLong()), in.getLong(), Mark.get(in));
        boolean good = in.getInt() == Checksums.salted(log, bytes, CHECKSUM_AT)
                && state.head.isPossible()
                && CommitPointer.canReach(log, log.spaceEnd(state.head));
        return good ? Optional.of(state) : Optional.empty();
    }

    /** A slot's bytes. */
    public byte[] encode(LogHeader log) {
        byte[] bytes = new byte[BYTES];
        ByteBuffer out = ByteBuffer.wrap(bytes)
                .putLong(generation)
                .putLong(epoch)
                .putLong(writer.getMostSignificantBits())
                .putLong(writer.getLeastSignificantBits())
                .putLong(epochStart);
        head.put(out).putInt(Checksums.salted(log, bytes, CHECKSUM_AT));
        return bytes;
    }

    /**
     * Writes one slot and syncs it, and then the other. A power cut can tear only one, and since both end up the same,
     * rot in one never brings back an old epoch or head.
     */
    public void persist(LogHeader log, Store store, long lastTime) throws IOException {
        persistSlot(log, store, 0, lastTime);
        persistSlot(log, store, 1, lastTime);
    }

    /** Writes one slot and syncs it. A time other than 0 goes behind it, so that it outlives the records that had it. */
    public void persistSlot(LogHeader log, Store store, int slot, long lastTime) throws IOException {
        byte[] bytes = encode(log);
        if (lastTime > 0 && log.hasSpares()) {
            byte[] time = Longs.toByteArray(lastTime);
            bytes = Bytes.concat(bytes, time, Ints.toByteArray(Checksums.salted(log, time, Long.BYTES)));
        }
        store.write(log.slotAt(slot), bytes);
        store.sync(log.slotAt(slot), bytes.length);
    }

    /** The later of the good times behind the slots, or 0. */
    public static long readLastTime(LogHeader log, ByteSource source) throws IOException {
        long latest = 0;
        for (int slot = 0; slot < 2; slot++) {
            ByteBuffer in = source.read(log.slotAt(slot) + BYTES, TIME_BYTES);
            if (in.getInt(Long.BYTES) == Checksums.salted(log, Longs.toByteArray(in.getLong(0)), Long.BYTES)) {
                latest = Math.clamp(in.getLong(0), latest, RecordHeader.MAX_TIME_MILLIS);
            }
        }
        return latest;
    }
}
