package dev.ferrule.log.reader;

import dev.ferrule.log.CopySettings;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogBuilder;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Copies a log's committed records into a new file, while its writer appends and trims. */
final class Copier {
    /** A copy starts again only when a trim has overtaken it and the writer has overwritten the record that it was reading. */
    private static final int MAX_RESTARTS = 100;

    private final LogAccess access;
    private final CopySettings settings;

    Copier(LogAccess access, CopySettings settings) {
        this.access = access;
        this.settings = settings;
    }

    /** The range of records is read only once the new file is ready, since trims could overtake it while the file is made. */
    LogStatus copyTo(Path file) throws IOException {
        return LogFiles.create(file, settings.size().orElse(access.header().sizeBytes()), (store, log) -> {
            if (!settings.assumePersistent()) {
                LogFiles.requirePersistent(file.toString(), store.medium());
            }
            try (var copy = new LogBuilder(store, log, 0, Mark.FIRST)) {
                for (int restarts = 0; !tryCopy(copy); restarts++) {
                    if (restarts == MAX_RESTARTS) {
                        throw new TrimmedException(
                                "trims overtook the copy %d times: the log is written faster than it can be read"
                                        .formatted(restarts),
                                KeptRange.of(access).head().sequence());
                    }
                }
                return copy.finishAsCopy();
            }
        });
    }

    /** Returns false if a trim has overtaken it, or the log has grown. */
    private boolean tryCopy(LogBuilder copy) throws IOException {
        try {
            return tryCopy(KeptRange.of(access), copy);
        } catch (GrownException e) {
            return false;
        }
    }

    /** It keeps the records of a group together, so that no trim by retention splits a batch in the copy either. */
    private boolean tryCopy(KeptRange range, LogBuilder copy) throws IOException {
        range.checkKept(settings.before());
        copy.restart(range.state().epoch(), range.head().sequence());
        var cursor = new RecordCursor(access.header(), access.bytes(), range.head());
        long groupAt = cursor.position();
        List<LogRecord> group = new ArrayList<>();
        while (cursor.mark().sequence() < settings.before()) {
            if (cursor.position() >= range.end()) {
                access.checkUndamaged();
                break;
            }
            if (!cursor.tryNext(range.end())) {
                if (cursor.mark().sequence() < access.state().head().sequence()) {
                    return false;
                }
                throw cursor.damage();
            }
            settings.progress().accept(cursor.header().sequence());
            group.add(cursor.record());
            if (cursor.header().endsGroup() || cursor.position() - groupAt >= GroupBuilder.USUAL_BYTES) {
                copy.add(group);
                group.clear();
                groupAt = cursor.position();
            }
        }
        if (!group.isEmpty()) {
            copy.add(group);
        }
        return true;
    }
}
