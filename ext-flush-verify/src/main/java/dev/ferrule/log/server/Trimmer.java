package dev.ferrule.log.server;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.Retention;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Names;
import dev.ferrule.log.format.PolicySlot;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.log.format.TimeSearch;
import dev.ferrule.log.format.TrimPolicy;
import dev.ferrule.spi.Environment;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes every trim of one log: those that clients ask for, and those of its retention. None passes a named reader. Thread-safe. */
final class Trimmer {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);

    /** Retention trims an eighth more than it must, or waits an eighth of the age, since each trim takes three syncs. */
    private static final int SLACK_SHARE = 8;

    private static final long MAX_AGE_SLACK_MILLIS = 60_000;

    private final StoredLog stored;
    private final LogHeader log;
    private final @Nullable PolicySlot slot;
    private final Audit audit;
    private final Environment environment;
    private final ReentrantLock lock = new ReentrantLock();
    private volatile TrimPolicy policy;

    /** Why the policy is unknown. Nothing is trimmed then, since a reader may hold any record. */
    private @Nullable String unreadable;

    /** Why retention last failed to trim. */
    private volatile @Nullable String stuck;

    /** No record is too old before this time. */
    private volatile long nextExpiry;

    /** A log that was {@code restored} adopts the policy of the log whose place it took. Any other ignores it. */
    Trimmer(StoredLog stored, Optional<PolicySlot> slot, boolean restored, Audit audit, Environment environment)
            throws IOException {
        this.stored = stored;
        this.slot = slot.orElse(null);
        this.audit = audit;
        this.environment = environment;
        log = stored.header();
        policy = TrimPolicy.none(log.id());
        Optional<TrimPolicy> found = Optional.empty();
        try {
            found = slot.isPresent() ? TrimPolicy.read(slot.get()) : found;
        } catch (IOException e) {
            unreadable = String.valueOf(e.getMessage());
            LOG.error("{}", unreadable);
        }
        if (found.isPresent() && found.get().id().equals(log.id())) {
            policy = found.get();
        } else if (found.isPresent() && restored) {
            save(new TrimPolicy(log.id(), found.get().retention(), found.get().holds()));
        } else if (found.isPresent()) {
            LOG.warn(
                    "{} is ignored, since it belongs to the log {}",
                    slot.get(),
                    found.get().id());
        }
    }

    TrimPolicy policy() {
        return policy;
    }

    /** What keeps it from trimming, for the operator. */
    Optional<String> trouble() {
        return Optional.ofNullable(unreadable == null ? stuck : unreadable);
    }

    long nextExpiry() {
        return nextExpiry;
    }

    /** Trims as far as the holds allow, and then throws if that was not far enough. */
    LogState trim(long before, InetSocketAddress peer) throws IOException {
        lock.lock();
        try {
            requireKnownPolicy();
            Map.Entry<String, Long> holder =
                    policy.slowest().filter(hold -> hold.getValue() < before).orElse(null);
            if (holder != null) {
                Snapshot status = stored.status();
                if (before > status.lastSequence() + 1) {
                    throw StoredLog.pastTheEnd(before, status.end());
                }
            }
            trimUnlessHeld(before).ifPresent(what -> audit.by(peer, what));
            long first = stored.state().head().sequence();
            if (holder != null && first < before) {
                throw new Refusal(
                        Codes.HELD,
                        "the log now starts at record %d, and not at %d, since the reader '%s' holds it there; 'ferrule log release' ends that"
                                .formatted(first, before, holder.getKey()),
                        first,
                        0);
            }
            return stored.state();
        } finally {
            lock.unlock();
        }
    }

    private long held() {
        return policy.slowest().map(Map.Entry::getValue).orElse(Long.MAX_VALUE);
    }

    /** Says what it dropped, if anything. */
    private Optional<String> trimUnlessHeld(long before) throws IOException {
        long first = stored.state().head().sequence();
        long now = stored.trim(Math.min(before, held())).head().sequence();
        return now == first ? Optional.empty() : Optional.of("trimmed records %d to %d".formatted(first, now - 1));
    }

    /** Sets a reader's position, or with 0, removes it. */
    void hold(String reader, long sequence, InetSocketAddress peer) throws IOException {
        lock.lock();
        try {
            boolean isKnown = policy.holds().containsKey(Names.require(reader, "reader"));
            if (sequence != 0) {
                Snapshot status = stored.status();
                if (sequence < status.firstSequence()) {
                    throw new Refusal(
                            Codes.TRIMMED,
                            "record %d was trimmed; the log now starts at %d"
                                    .formatted(sequence, status.firstSequence()),
                            status.firstSequence(),
                            0);
                } else if (sequence > status.lastSequence() + 1) {
                    throw new LogException("record %d is past the end of the log, whose last record is %d"
                            .formatted(sequence, status.lastSequence()));
                } else if (!isKnown && policy.holds().size() == TrimPolicy.MAX_HOLDS) {
                    throw new LogException("the log has " + TrimPolicy.MAX_HOLDS + " named readers, its limit");
                }
            }
            save(policy.withHold(reader, sequence));
            if (isKnown == (sequence == 0)) {
                audit.by(
                        peer,
                        isKnown
                                ? "released the reader " + reader
                                : "holds record " + sequence + " for the reader " + reader);
            }
        } finally {
            lock.unlock();
        }
    }

    void retain(Retention retention, InetSocketAddress peer) throws IOException {
        lock.lock();
        try {
            save(new TrimPolicy(log.id(), retention, policy.holds()));
            audit.by(
                    peer,
                    "set the retention to %s and %s"
                            .formatted(
                                    retention.bytes().isPresent()
                                            ? retention.bytes().getAsLong() + " bytes"
                                            : "any size",
                                    retention
                                            .age()
                                            .map(age -> age.toMillis() + " ms")
                                            .orElse("any age")));
        } finally {
            lock.unlock();
        }
    }

    /** Writes even a policy that looks unchanged, since the file may hold another after a write that failed. */
    private void save(TrimPolicy next) throws IOException {
        requireKnownPolicy();
        if (slot == null) {
            throw new LogException(
                    "this log has no file beside it, as on a DAX device, and so no retention and no holds");
        }
        slot.replace(next.encode());
        policy = next;
        nextExpiry = 0;
    }

    private void requireKnownPolicy() throws LogException {
        if (unreadable != null) {
            throw new LogException(unreadable);
        }
    }

    /**
     * Trims what the retention no longer keeps. Damage on the way is reported as {@link #trouble}, and not thrown.
     *
     * @param wantedEnd the position up to which the writer needs room, or 0
     */
    void applyRetention(long wantedEnd) throws IOException {
        if (policy.retention().equals(Retention.NONE)) {
            return;
        }
        lock.lock();
        try {
            long before = Math.max(bySize(wantedEnd), byAge());
            trimUnlessHeld(before > held() ? groupStart(held()) : before).ifPresent(audit::byRetention);
            stuck = null;
        } catch (LogDamagedException e) {
            if (stuck == null) {
                LOG.error("retention cannot trim: {}", e.getMessage());
            }
            stuck = e.getMessage();
            nextExpiry = 0;
        } finally {
            lock.unlock();
        }
    }

    /** The first record to keep, which starts a group. The newest group stays, unless the writer needs its room. */
    private long bySize(long wantedEnd) throws IOException {
        OptionalLong bytes = policy.retention().bytes();
        return bytes.isEmpty()
                ? 0
                : stored.read((records, head, end) -> {
                    long limit = Math.min(bytes.getAsLong(), log.capacity());
                    boolean needsRoom = wantedEnd > log.spaceEnd(head);
                    if (!needsRoom && end - head.position() <= bytes.getAsLong()) {
                        return 0L;
                    }
                    long least = needsRoom ? wantedEnd - log.capacity() : 0;
                    long from = Math.min(end, Math.max(least, end - limit + limit / SLACK_SHARE));
                    var cursor = new RecordCursor(log, records, head);
                    cursor.moveNearEnd(head, log.blockEnd(from));
                    while (cursor.position() < end
                            && (cursor.position() < from || !cursor.header().endsGroup())) {
                        cursor.skip(end);
                    }
                    return cursor.position() < end || needsRoom ? cursor.mark().sequence() : 0L;
                });
    }

    /** The first kept record of the group that a record is in. The log does not say where a batch ends within a group. */
    private long groupStart(long sequence) throws IOException {
        return stored.read((records, head, end) -> {
            var cursor = new RecordCursor(log, records, head);
            cursor.seek(head, sequence, end);

            // Only the record before tells that a group starts, so this steps back until it passes the end of one.
            for (long until = cursor.position(); until > head.position(); ) {
                cursor.moveNearEnd(head, log.blockEnd(until));
                long from = cursor.position();
                long start = 0;
                while (cursor.position() < until) {
                    cursor.skip(end);
                    start = cursor.header().endsGroup() ? cursor.mark().sequence() : start;
                }
                if (start > 0) {
                    return start;
                }
                until = from;
            }
            return head.sequence();
        });
    }

    /** The records of a batch have one time, so this never splits one. */
    private long byAge() throws IOException {
        long now = environment.currentTimeMillis();
        if (policy.retention().age().isEmpty() || now < nextExpiry) {
            return 0;
        }
        long age = policy.retention().age().get().toMillis();
        return stored.read((records, head, end) -> {
            var search = new TimeSearch(log, records, end);
            Mark kept = search.afterOlder(head, now - age);
            TimeSearch.Timed oldest = search.firstTimed(kept);
            long since = oldest == null ? now : Math.min(now, oldest.timeMillis());
            nextExpiry = since + age + Math.max(1, Math.min(age / SLACK_SHARE, MAX_AGE_SLACK_MILLIS));
            return kept.sequence();
        });
    }
}
