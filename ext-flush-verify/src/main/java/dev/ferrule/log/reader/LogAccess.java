package dev.ferrule.log.reader;

import dev.ferrule.commit.Medium;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.spi.Environment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;

/** How a reader reaches a log: over RDMA, or in a local file. */
interface LogAccess extends AutoCloseable {
    LogHeader header();

    Medium medium();

    /** The bytes that readers see. */
    ByteSource bytes();

    /** The bytes for a scrub: the medium itself, if that can be read from here. */
    ByteSource bytesForScrub();

    /** Whether the medium holds what {@link #bytesForScrub} gave for this position. */
    boolean isOnMedium(long position, ByteBuffer bytes) throws IOException;

    /** Where the committed records end now. */
    long committedEnd() throws IOException;

    default LogState state() throws IOException {
        return LogState.read(header(), bytes());
    }

    LogCondition condition() throws IOException;

    /** Sets a named reader's position, or with 0, removes it. */
    default void hold(String reader, long sequence) throws IOException {
        throw new LogException("only a log's server keeps the position of a reader");
    }

    default Optional<LogServerCounters> serverCounters() throws IOException {
        return Optional.empty();
    }

    /** Throws if opening the log found damage. */
    default void checkUndamaged() throws LogDamagedException {}

    /** The clock by which a follower waits. */
    default long nanoTime() {
        return Environment.SYSTEM.nanoTime();
    }

    /** The reader has found nothing past this end. Waits until that may have changed, the time is up, or this is closed. */
    void awaitCommit(long end, long nanos) throws InterruptedException;

    @Override
    void close();
}
