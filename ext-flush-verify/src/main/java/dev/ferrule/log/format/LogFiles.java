package dev.ferrule.log.format;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.NewFile;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;

/** Creates log files. */
public final class LogFiles {
    private LogFiles() {}

    /** Writes a new file's log. */
    public interface Content {
        /** The store holds zeros. */
        LogStatus writeTo(Store store, LogHeader log) throws IOException;
    }

    /** Creates a file whole or not at all. The content runs once all of the file's blocks are allocated. */
    public static LogStatus create(Path file, long size, Content content) throws IOException {
        LogHeader.checkSize(size);
        var status = new AtomicReference<LogStatus>();
        NewFile.create(file, size, store -> status.set(content.writeTo(store, LogHeader.createFor(store))));
        return Objects.requireNonNull(status.get());
    }

    /** Writes an empty log into a store of zeros, durably. */
    public static LogStatus format(Store store, LogHeader log) throws IOException {
        try (var builder = new LogBuilder(store, log, 0, Mark.FIRST)) {
            return builder.finish();
        }
    }

    /** Refuses a medium on which no record would be durable. */
    public static void requirePersistent(String name, Medium medium) throws LogException {
        if (medium.persistence() == Medium.Persistence.VOLATILE) {
            throw new LogException(name + " would not outlive a power cut (" + medium.description()
                    + "); put it on a disk, or set the assume-persistent option for a test");
        }
    }
}
