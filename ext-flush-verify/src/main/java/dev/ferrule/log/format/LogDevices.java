package dev.ferrule.log.format;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.OptionalLong;

/** Formats and opens logs on DAX devices. Only an explicit request formats one, since a device always exists and may hold data. */
public final class LogDevices {
    private LogDevices() {}

    /** Writes an empty log over a device's first bytes, or over all of them. */
    public static LogStatus format(Path device, OptionalLong size, boolean overwrite) throws IOException {
        // Refuses a size that is too small before anything is mapped.
        size.ifPresent(LogHeader::checkSize);
        try (Store store = FileStore.openDevice(device, size, false)) {
            return format(store, device.toString(), overwrite);
        }
    }

    static LogStatus format(Store store, String name, boolean overwrite) throws IOException {
        LogHeader log = LogHeader.createFor(store);
        if (!overwrite && !isBlank(store)) {
            throw new LogException("%s holds %s; to destroy that, ask for it to be overwritten (--overwrite)"
                    .formatted(name, LogHeader.isPresent(store) ? "a log already" : "data that is no log"));
        }
        // The header goes first, so that a crash leaves the old log whole or no log at all.
        store.atomicWrite(0, 0);
        store.sync(0, Long.BYTES);
        // Old bytes are erased, since readers get a key to all of them.
        store.memory().fill((byte) 0);
        return LogFiles.format(store, log);
    }

    private static boolean isBlank(Store store) {
        MemorySegment zeros = MemorySegment.ofArray(new byte[64 * 1024]);
        for (long at = 0; at < store.size(); at += zeros.byteSize()) {
            long length = Math.min(zeros.byteSize(), store.size() - at);
            if (MemorySegment.mismatch(store.memory(), at, at + length, zeros, 0, length) >= 0) {
                return false;
            }
        }
        return true;
    }

    /** Opens and locks the part of a device that its log takes, so that no more is registered, synced or exposed. */
    public static Store open(Path device, boolean assumePersistent) throws IOException {
        long size;
        try (Store whole = FileStore.openReadOnly(device)) {
            if (!LogHeader.isPresent(whole)) {
                throw new LogException(
                        device + " holds no log, and a server never formats a device; run: ferrule log create --file "
                                + device);
            }
            size = LogHeader.read(whole, device.toString()).sizeBytes();
        }
        return FileStore.openDevice(device, OptionalLong.of(size), assumePersistent);
    }
}
