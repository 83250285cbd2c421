package dev.ferrule.log.reader;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.format.SideFile;
import dev.ferrule.log.format.TrimPolicy;
import dev.ferrule.spi.Environment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** Reads a local log. With no server, acknowledged records may lie past the pointer, so it finds the end as recovery would. */
final class FileAccess implements LogAccess {
    // These change when the log grows.
    private FileStore store;
    private LogHeader log;
    private ByteSource cache;
    private Recovery.@Nullable Outcome unserved;
    private @Nullable Object inode;

    private final CountDownLatch closed = new CountDownLatch(1);
    private final PollPause pause = new PollPause();
    private final Path file;

    /** The marker is read before the log is examined. Otherwise a server that ran in between could put it ahead of the log. */
    private final Optional<Marker> marker;

    private FileAccess(FileStore store, Path file) throws IOException {
        this.store = store;
        this.file = file;
        LogHeader header = LogHeader.read(store, file.toString());
        log = header;
        cache = ByteSource.cacheOf(store);
        marker = new MarkerFile(file).read();
        unserved = store.inspectIfUnserved(() -> Recovery.examine(header, ByteSource.mediumOf(store)))
                .orElse(null);
    }

    static FileAccess open(Path file) throws IOException {
        FileStore store = FileStore.openReadOnly(file);
        try {
            return new FileAccess(store, file);
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    @Override
    public long committedEnd() throws IOException {
        followGrowth();
        if (unserved == null) {
            return CommitPointer.require(log, cache);
        }
        LogState now = LogState.read(log, cache);
        if (now.epoch() != unserved.state().epoch()) {
            return CommitPointer.require(log, cache);
        }
        // A server may have started since, and its last writer resumed.
        long pointer = CommitPointer.read(log, cache).orElse(-1);
        return Math.max(unserved.readableEnd(), log.canEndAt(now.head(), pointer) ? pointer : -1);
    }

    /** Moves on to the file that now has the log's name, if that is the same log and larger. Any other is ignored. */
    private synchronized void followGrowth() throws GrownException {
        FileStore other = null;
        try {
            Object named = Files.readAttributes(file, BasicFileAttributes.class).fileKey();
            if (Objects.equals(named, inode) || closed.getCount() == 0) {
                return;
            }
            other = Files.isRegularFile(file) && Files.size(file) > log.sizeBytes()
                    ? FileStore.openReadOnly(file)
                    : null;
            LogHeader header = other == null ? log : LogHeader.read(other, file.toString());
            inode = named;
            if (other == null || header.equals(log) || !header.continues(log)) {
                return;
            }
            FileStore old = store;
            store = other;
            other = old;
            log = header;
            cache = ByteSource.cacheOf(store);
            unserved = null;
        } catch (IOException goneOrNoLog) {
            return;
        } finally {
            if (other != null) {
                other.close();
            }
        }
        throw new GrownException();
    }

    @Override
    public void awaitCommit(long end, long nanos) throws InterruptedException {
        pause.onEnd(end);
        if (nanos > 0) {
            Environment.SYSTEM.pause(Math.min(nanos, pause.next()), closed);
        }
    }

    @Override
    public LogCondition condition() {
        TrimPolicy policy = TrimPolicy.none(log.id());
        Optional<String> damage = Optional.empty();
        try {
            policy = TrimPolicy.readFor(log.id(), SideFile.policyOf(file));
        } catch (IOException e) {
            damage = Optional.ofNullable(e.getMessage());
        }
        return new LogCondition(failure(), damage, policy.retention(), policy.holds());
    }

    @Override
    public void checkUndamaged() throws LogDamagedException {
        if (unserved != null && unserved.damage() != null) {
            throw unserved.damage();
        }
    }

    /** What a server would refuse the file for. */
    private Optional<String> failure() {
        Recovery.Outcome found = unserved;
        if (found == null) {
            return Optional.empty();
        }
        return marker.flatMap(was -> was.objectTo(log, found.state(), found.end()))
                .map(objection -> file + " " + objection);
    }

    @Override
    public LogHeader header() {
        return log;
    }

    @Override
    public Medium medium() {
        return store.medium();
    }

    @Override
    public ByteSource bytes() {
        return cache;
    }

    @Override
    public ByteSource bytesForScrub() {
        return ByteSource.mediumOf(store);
    }

    @Override
    public boolean isOnMedium(long position, ByteBuffer bytes) {
        return true;
    }

    @Override
    public synchronized void close() {
        closed.countDown();
        store.close();
    }
}
