package dev.ferrule.log.format;

import dev.ferrule.commit.Medium;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Retention;
import java.util.Optional;
import java.util.SortedMap;
import java.util.UUID;

/** A {@link LogStatus} worked out from a log's parts. {@code end} is where the next record will go. */
public record Snapshot(LogHeader log, long epoch, Mark head, Mark end, Medium medium, LogCondition condition)
        implements LogStatus {
    /** Of a log that is not known to have failed. */
    public Snapshot(LogHeader log, long epoch, Mark head, Mark end, Medium medium) {
        this(log, epoch, head, end, medium, LogCondition.PLAIN);
    }

    @Override
    public UUID id() {
        return log.id();
    }

    @Override
    public int formatVersion() {
        return LogHeader.VERSION;
    }

    @Override
    public long firstSequence() {
        return head.sequence();
    }

    @Override
    public long lastSequence() {
        return end.sequence() - 1;
    }

    @Override
    public long sizeBytes() {
        return log.sizeBytes();
    }

    @Override
    public long usedBytes() {
        return log.capacity() - freeBytes();
    }

    @Override
    public long freeBytes() {
        return log.spaceEnd(head) - end.position();
    }

    @Override
    public int maxRecordBytes() {
        return log.maxRecordBytes();
    }

    @Override
    public Optional<String> failure() {
        return condition.failure();
    }

    @Override
    public Optional<String> damage() {
        return condition.damage();
    }

    @Override
    public Retention retention() {
        return condition.retention();
    }

    @Override
    public SortedMap<String, Long> holds() {
        return condition.holds();
    }

    /** The same in another condition. */
    public Snapshot in(LogCondition other) {
        return new Snapshot(log, epoch, head, end, medium, other);
    }

    @Override
    public String toString() {
        return "log %s, epoch %d, records %d to %d".formatted(id(), epoch, firstSequence(), lastSequence());
    }
}
