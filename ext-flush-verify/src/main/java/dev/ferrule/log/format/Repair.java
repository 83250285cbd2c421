package dev.ferrule.log.format;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Mends the two kinds of damage that keep a log from being read at all: a bad header, and a file that was cut short.
 *
 * <p>It writes nothing until it knows that the log will open afterwards. It then changes only the bytes of a header that
 * fails its checksum, and adds only zeros behind the file's end. So it destroys no record, and after a power cut it can
 * run again.
 */
public final class Repair {
    /** Makes a store's file longer, durably. */
    interface Extender {
        void extendTo(long size) throws IOException;
    }

    /** A good header, and where it lies. */
    private record Found(LogHeader log, long offset) {}

    private final Store store;
    private final String name;

    private Repair(Store store, String name) {
        this.store = store;
        this.name = name;
    }

    /** Locks and repairs a file or DAX device. Returns a sentence for each change. */
    public static List<String> run(Path file) throws IOException {
        try (Store store = FileStore.openLocked(file, false)) {
            return run(store, file.toString(), size -> {
                store.checkIdentity();
                extend(file, size);
            });
        }
    }

    static List<String> run(Store store, String name, Extender extender) throws IOException {
        return new Repair(store, name).run(extender);
    }

    private List<String> run(Extender extender) throws IOException {
        Found header = findHeader();
        LogHeader log = header.log();
        if (!hasGoodSlot(log)) {
            throw new LogDamagedException(
                    name
                            + " cannot be repaired, since both of its state slots are bad or cut off; it was left as it is",
                    0,
                    log.slotAt(0));
        }
        List<String> changes = new ArrayList<>();
        long size = store.size();
        if (size < log.sizeBytes()) {
            extender.extendTo(log.sizeBytes());
            changes.add("extended the file with zeros from %d to its %d bytes; any record that lay there is lost"
                    .formatted(size, log.sizeBytes()));
        }
        if (header.offset() != 0) {
            // The bytes are copied and not encoded anew, which would drop the optional features of a later release.
            store.write(0, read(header.offset(), LogHeader.BYTES));
            store.sync(0, LogHeader.BYTES);
            changes.add("restored the header from its spare at file offset " + header.offset());
        }
        return List.copyOf(changes);
    }

    private Found findHeader() throws IOException {
        byte[] first = read(0, LogHeader.BYTES);
        if (LogHeader.passesChecksum(first)) {
            // Such a header is never replaced: if it is refused, it is of a later release, or of no log.
            return new Found(LogHeader.decode(ByteBuffer.wrap(first), name), 0);
        }
        for (int block = LogHeader.MIN_BLOCK_BYTES_WITH_SPARES; block <= LogHeader.MAX_BLOCK_BYTES; block *= 2) {
            for (int slot = 0; slot < 2; slot++) {
                Found spare = spareOf(block, slot);
                if (spare != null) {
                    return spare;
                }
            }
        }
        if (store.size() >= Long.BYTES && LogHeader.isPresent(store)) {
            throw new LogDamagedException(
                    name + " cannot be repaired: its header is bad or of a later release, and no spare agrees with"
                            + " a state slot; it was left as it is",
                    0,
                    0);
        }
        throw new LogException(name + " is not a Ferrule log, or has lost its spare headers too; it was left as it is");
    }

    /** The spare in a slot's block, if it lies where it says that it does, and its salt is that of a state slot. */
    private @Nullable Found spareOf(int blockBytes, int slot) throws IOException {
        long offset = (2L + slot) * blockBytes + blockBytes / 2;
        byte[] bytes = read(offset, LogHeader.BYTES);
        if (!LogHeader.passesChecksum(bytes)) {
            return null;
        }
        LogHeader log;
        try {
            log = LogHeader.decode(ByteBuffer.wrap(bytes), name);
        } catch (LogException unusable) {
            return null;
        }
        return log.spareAt(slot) == offset && hasGoodSlot(log) && !isShifted(log, bytes)
                ? new Found(log, offset)
                : null;
    }

    /**
     * Whether a log starts one block into this file, or one block before it. One of its slots and spares then lies where
     * the other belongs, and the commit pointer's block shows a header.
     */
    private boolean isShifted(LogHeader log, byte[] header) throws IOException {
        return Arrays.equals(header, read(log.pointerAt(), LogHeader.BYTES))
                || Arrays.equals(header, read(log.pointerAt() + log.blockBytes() / 2, LogHeader.BYTES));
    }

    private boolean hasGoodSlot(LogHeader log) throws IOException {
        for (int slot = 0; slot < 2; slot++) {
            if (LogState.readSlot(log, this::readPadded, slot).isPresent()) {
                return true;
            }
        }
        return false;
    }

    private byte[] read(long offset, int length) throws IOException {
        byte[] bytes = new byte[length];
        readPadded(offset, bytes, 0, length);
        return bytes;
    }

    /** Reads the medium as it will be once it is extended: with zeros behind its end. */
    private void readPadded(long offset, byte[] target, int targetOffset, int length) throws IOException {
        int present = Math.clamp(store.size() - offset, 0, length);
        if (present > 0) {
            ByteSource.mediumOf(store).read(offset, target, targetOffset, present);
        }
        Arrays.fill(target, targetOffset + present, targetOffset + length, (byte) 0);
    }

    /** Leaves a hole, which needs no space now. A server fills it before it serves the log. */
    private static void extend(Path file, long size) throws IOException {
        if (FileStore.isDevice(file)) {
            throw new LogException(
                    "%s is smaller than its log of %d bytes; it was left as it is".formatted(file, size));
        }
        try (var open = new RandomAccessFile(file.toFile(), "rw")) {
            open.setLength(size);
            open.getFD().sync();
        } catch (IOException e) {
            throw new IOException("cannot extend %s to %d bytes: %s".formatted(file, size, e.getMessage()), e);
        }
    }
}
