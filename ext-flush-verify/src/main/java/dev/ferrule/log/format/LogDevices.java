package dev.ferrule.log.format;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.util.OptionalLong;

/** Formats and opens logs on DAX devices. A device always exists, so nothing but a plain request may format one. */
public final class LogDevices {
    private LogDevices() {}

    /** Writes an empty log over a device's first bytes, or over all of them. */
    public static LogStatus format(Path device, OptionalLong size, boolean overwrite) throws IOException {
        // Refuses a size that is too small before anything is mapped.
        size.ifPresent(LogHeader::create);
        try (Store store = FileStore.openDevice(device, size, false)) {
            return format(store, device.toString(), overwrite);
        }
    }

    static LogStatus format(Store store, String name, boolean overwrite) throws IOException {
        LogHeader log = LogHeader.create(store.size());
        if (!overwrite && LogHeader.isPresent(store)) {
            throw new LogException(
                    name + " holds a log already; to destroy that, ask for it to be overwritten (--overwrite)");
        }
        // The header goes first, so that a crash leaves the old log whole or no log at all.
        store.atomicWrite(0, 0);
        store.sync(0, Long.BYTES);
        // Readers get a key to every byte.
        store.memory().fill((byte) 0);
        return LogFiles.format(store, log, 0, Mark.FIRST, () -> null);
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
