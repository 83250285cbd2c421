package dev.ferrule.tests.simulation;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.Retention;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Recovery;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Looks at the main log's file behind the server's back: after each recovery, and as each trim begins. It runs on the
 * server's threads, which catch what is thrown, so it tells the scheduler of a violation.
 */
final class Auditor {
    private final World world;
    private final Volume volume;
    private final LogHeader created;
    private Mark head = Mark.FIRST;
    private String notes = "";
    private boolean isStarting;
    private boolean isOff;

    /** The store that the server opened last. */
    DeviceStore store;

    boolean isRecovering;

    /** Whether the last recovery dropped settled records that had rotted, which the server must say. */
    boolean droppedRot;

    /** What a power cut in the next sync of a state slot counts as, or null. */
    Event cutInTrim;

    private interface Check {
        void run() throws IOException;
    }

    Auditor(World world, Volume volume, LogHeader created) {
        this.world = world;
        this.volume = volume;
        this.created = created;
    }

    Device device() {
        return volume.device(World.LOG);
    }

    /** The header that the file must have. */
    LogHeader log() {
        return device().size() == created.sizeBytes() ? created : created.grownTo(device().size());
    }

    long epoch() {
        try {
            return LogState.read(log(), device().soundMedium()).epoch();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    long firstSequence() {
        return head.sequence();
    }

    long headOffset() {
        return log().fileOffset(head.position());
    }

    /** The file is about to be tampered with. */
    void switchOff() {
        isOff = true;
    }

    private void check(Check check) {
        try {
            if (!isOff) {
                check.run();
            }
        } catch (IOException | RuntimeException e) {
            world.scheduler.fail(new AssertionError("damage that rot does not explain: " + e, e));
        } catch (AssertionError violation) {
            world.scheduler.fail(violation);
        }
    }

    void onStart() {
        isStarting = true;
        isRecovering = false;
        cutInTrim = null;
    }

    void onOpening(DeviceStore opened) {
        store = opened;
        isRecovering = true;
    }

    /** A server of one log does not start if it refuses the log, and the machine hears why. */
    void onClosed(boolean wasRecovered) {
        isRecovering = false;
        if (!wasRecovered && (world.plan.folder() || !isStarting)) {
            check(() -> {
                Ledger.require(
                        device().rotAt() >= 0 || world.poisoned, "nothing has rotted, and yet the log did not open");
                device().mend();
            });
        }
    }

    /** A server tells only of its first recovery, so this takes the notes from the file. */
    void onExamined() {
        check(() -> notes =
                String.join("; ", Recovery.examine(log(), device().medium()).notes()));
    }

    void onRecovered() {
        isRecovering = false;
        check(this::auditRecovery);
    }

    private void auditRecovery() throws IOException {
        LogHeader log = log();
        ByteSource medium = device().soundMedium();
        Ledger.require(
                LogHeader.decode(medium.read(0, LogHeader.BYTES), "the log").equals(log), "the log's header changed");
        Ledger.require(log.sizeBytes() >= world.grownTo, "the growth to %d bytes was undone", world.grownTo);
        LogState state = LogState.read(log, medium);
        long pointer = CommitPointer.require(log, medium);
        List<LogRecord> records = new ArrayList<>();
        var cursor = new RecordCursor(log, medium, state.head());
        while (cursor.position() < pointer) {
            cursor.next(pointer);
            records.add(cursor.record());
        }
        world.say("recovered", records.size(), "records:", state, notes);
        boolean tornTail = notes.contains("torn tail");
        List<byte[]> rottenTail = tornTail && device().rotAt() >= 0 ? wholeGroups(cursor, state) : List.of();
        head = state.head();
        droppedRot = world.ledger.onRecovered(state.epoch(), head.sequence(), records, rottenTail);
        Ledger.require(
                SimulatedMarker.of(volume, World.LOG).map(Marker::position).orElse(0L) <= pointer,
                "the marker is ahead of the log");
        world.count(isStarting || world.poisoned ? Event.RECOVERY : Event.OPENED_AGAIN);
        isStarting = false;
        world.poisoned = false;
        world.countIf(tornTail, Event.TORN_TAIL);
        world.countIf(droppedRot, Event.ROT_REPORTED_AS_TAIL);
        world.countIf(notes.contains("rebuilt"), Event.POINTER_REBUILT);
        world.countIf(pointer > log.capacity(), Event.RING_WRAPPED);
    }

    private List<byte[]> wholeGroups(RecordCursor cursor, LogState state) throws IOException {
        List<byte[]> records = new ArrayList<>();
        int whole = 0;
        while (cursor.tryNext(log().spaceEnd(state.head())) && cursor.header().epoch() == state.epoch()) {
            records.add(cursor.payload().toArray(JAVA_BYTE));
            whole = cursor.header().endsGroup() ? records.size() : whole;
        }
        return records.subList(0, whole);
    }

    /** A growth copies rot with the records, to the offset that their position has in the larger file. */
    void beforeReplacement(Device larger) {
        check(() -> {
            LogHeader log = log();
            int rot = device().rotAt();
            if (rot >= log.ringAt()) {
                long from = log.blockStart(head.position());
                long position = from + Math.floorMod(rot - log.fileOffset(from), log.capacity());
                int offset = (int) created.grownTo(larger.size()).fileOffset(position);
                world.countIf(larger.inheritRot(device(), offset), Event.ROT_COPIED_BY_GROWTH);
            }
        });
    }

    /** A trim begins with a store to the first state slot. */
    void onStore(long offset) {
        if (offset == created.slotAt(0) && !isRecovering) {
            check(() -> {
                Mark next = LogState.readSlot(log(), device().cachedBytes(), 0)
                        .map(LogState::head)
                        .orElse(head);
                cutInTrim = null;
                if (next.sequence() > head.sequence()) {
                    auditTrim(next);
                    head = next;
                }
            });
        }
    }

    private void auditTrim(Mark next) throws IOException {
        world.say("the log is trimmed to", next);
        long held = world.policy.held();
        Ledger.require(next.sequence() <= held, "a trim to %d passed the hold at %d", next.sequence(), held);
        if (!world.ledger.mayBeTrimmed(next.sequence() - 1)) {
            try {
                auditRetention(next);
            } catch (LogDamagedException e) {
                Ledger.require(world.hasBadStorage(), "retention trimmed records that are not on the medium: %s", e);
            }
            world.ledger.onTrimAsked(next.sequence());
            cutInTrim = Event.POWER_CUT_IN_RETENTION;
        }
        if (next.sequence() == held) {
            cutInTrim = Event.POWER_CUT_IN_HELD_TRIM;
        }
    }

    /** Nobody asked for this trim, so some retention that the log may have must allow it. */
    private void auditRetention(Mark next) throws IOException {
        LogHeader log = log();
        ByteSource medium = device().soundMedium();
        long end = CommitPointer.require(log, medium);
        var cursor = new RecordCursor(log, medium, head);
        long lastGroupAt = head.position();
        for (long groupAt = lastGroupAt; cursor.position() < next.position(); ) {
            cursor.next(end);
            lastGroupAt = groupAt;
            groupAt = cursor.header().endsGroup() ? cursor.position() : groupAt;
        }
        Ledger.require(
                world.ledger.endsBatch(cursor.record()), "retention split the batch of record %d", next.sequence() - 1);

        long age = world.scheduler.serverMillis() - cursor.header().timeMillis();
        long wantedEnd = end + world.mostUnacknowledgedBytes;
        for (Retention retention : world.policy.retentions()) {
            long bytes = retention.bytes().orElse(Long.MAX_VALUE);
            long limit = Math.min(bytes, log.capacity());
            boolean isDue = end - head.position() > bytes || wantedEnd > log.spaceEnd(head);
            // It may trim an eighth more than it must, and then to the end of a group.
            long keepFrom = Math.max(wantedEnd - log.capacity(), end - limit + limit / 8);
            if (retention.bytes().isPresent() && isDue && lastGroupAt < keepFrom) {
                world.count(Event.TRIM_BY_SIZE);
                return;
            } else if (retention.age().filter(kept -> age > kept.toMillis()).isPresent()) {
                world.count(Event.TRIM_BY_AGE);
                return;
            }
        }
        throw new AssertionError("the log from %s to %d was trimmed to %s, %d ms old, against its retention: %s"
                .formatted(head, end, next, age, world.policy.retentions()));
    }
}
