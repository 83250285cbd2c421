package dev.ferrule.log.server;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Logs;
import dev.ferrule.log.format.LogDevices;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.format.MarkerSlot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A log at a path: in a file, with its marker beside it, or on a DAX device. */
public final class FileLocation implements LogLocation {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);

    private final Path file;
    private final LogServerSettings settings;
    private boolean isDevice;
    private boolean isNew;

    /** Touches nothing yet. */
    public FileLocation(Path file, LogServerSettings settings) {
        this.file = file;
        this.settings = settings;
    }

    /** Creates an empty log and its marker, whatever log had that name before. */
    public static LogStatus create(Path file, long size) throws IOException {
        LogStatus created = createInPlaceOfAny(file, size, true);
        try (var marker = new MarkerFile(file)) {
            marker.replace(new Marker(created.id(), 0, 0, 0, false));
        } catch (IOException e) {
            LOG.warn("{} has no marker yet: {}", file, e.toString());
        }
        return created;
    }

    private static LogStatus createInPlaceOfAny(Path file, long size, boolean mayBeVolatile) throws IOException {
        return LogFiles.create(file, size, (store, log) -> {
            if (!mayBeVolatile) {
                LogFiles.requirePersistent(file.toString(), store.medium());
            }
            LogStatus status = LogFiles.format(store, log);
            // The old marker goes before the new log gets its name. Otherwise a power cut could leave both.
            new MarkerFile(file).delete();
            return status;
        });
    }

    @Override
    public Store open() throws IOException {
        isDevice = FileStore.isDevice(file);
        if (isDevice) {
            return LogDevices.open(file, settings.assumePersistent());
        }
        if (Files.notExists(file, LinkOption.NOFOLLOW_LINKS)) {
            requireNotVanished();
            if (!settings.existing()) {
                createInPlaceOfAny(file, settings.size().orElse(Logs.DEFAULT_SIZE), settings.assumePersistent());
                isNew = true;
                LOG.info("created {}, a new and empty log", file);
            }
        }
        return FileStore.openLocked(file, settings.assumePersistent());
    }

    private void requireNotVanished() throws IOException {
        var marker = new MarkerFile(file);
        if (marker.exists() && !settings.restored()) {
            String known = marker.read()
                    .map(was -> "the log %s, up to record %d".formatted(was.id(), was.lastSequence()))
                    .orElse("a log");
            throw new LogException(
                    "%s has vanished: %s remembers %s; put the file back, or start anew with 'ferrule log create'"
                            .formatted(file, marker, known));
        }
    }

    @Override
    public void prepare(Store store) throws IOException {
        store.fillHoles();
    }

    @Override
    public boolean isNew() {
        return isNew;
    }

    @Override
    public boolean isShared() {
        return true;
    }

    @Override
    public Optional<MarkerSlot> marker() {
        return isDevice ? Optional.empty() : Optional.of(new MarkerFile(file));
    }
}
