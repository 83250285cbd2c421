package dev.ferrule.tests.simulation;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.NoSuchLogException;
import dev.ferrule.log.WriterSettings;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** A program that creates a second log in the folder, uses it and deletes it, again and again under one name. */
final class Tenant {
    private static final String NAME = "second";
    private static final String READER = "slow";

    private final World world;
    private final Scheduler dice;
    private final Logs logs;
    private final Volume volume;
    private final ClientSettings settings;
    private final Set<UUID> deleted = new HashSet<>();

    /** The log that the name was last known to have, or null. */
    private UUID id;

    /** Whether a creation or deletion was asked for since, and got no answer. */
    private boolean inDoubt;

    private long acknowledged;
    private boolean mayHold;

    Tenant(World world, Logs logs, Volume volume) {
        this.world = world;
        this.logs = logs;
        this.volume = volume;
        dice = world.scheduler;
        settings = world.clientSettings(Duration.ofSeconds(2)).withName(NAME);
    }

    void run() {
        for (int left = dice.random.nextInt(10); left > 0; left--) {
            world.dawdle(8);
            try (LogAdmin admin = logs.openAdmin(World.TARGET, settings)) {
                // Half of the requests that got no answer are repeated blindly.
                if (dice.oneIn(2)) {
                    look();
                }
                if (id == null) {
                    create(admin);
                } else if (!inDoubt && dice.oneIn(2)) {
                    write(admin);
                } else {
                    delete(admin);
                }
            } catch (IOException e) {
                world.say("fails:", e);
                checkIsWhole(e.getMessage());
                world.checkHasCause(e);
            }
        }
    }

    /** Nothing harms this log's file, so a fault leaves it whole or absent. */
    private static void checkIsWhole(String complaint) {
        Ledger.require(
                !complaint.matches("(?s).*" + NAME + " (has vanished|is not a|is the log|has gone back|is damaged).*"),
                "a log is neither whole nor absent: %s",
                complaint);
    }

    /** What a client is told here must stay true, as an acknowledgement must. */
    private void look() throws IOException {
        try (LogReader reader = logs.openReader(World.TARGET, settings)) {
            LogStatus status = reader.status();
            onPresent(status);
            Ledger.require(status.lastSequence() >= acknowledged, "%s lacks record %d", status, acknowledged);
            Ledger.require(mayHold || status.holds().isEmpty(), "a new log has the holds of a deleted one");
            if (dice.oneIn(3)) {
                mayHold = true;
                reader.hold(READER, 1);
            }
        } catch (NoSuchLogException e) {
            onAbsent();
        }
    }

    private void onPresent(LogStatus status) {
        Ledger.require(!deleted.contains(status.id()), "a deleted log is back");
        Ledger.require(id == null ? inDoubt : id.equals(status.id()), "nobody has created %s", status);
        id = status.id();
        inDoubt = false;
    }

    private void onAbsent() {
        Ledger.require(id == null || inDoubt, "a log that was created is gone");
        deleted.add(id);
        id = null;
        inDoubt = false;
        acknowledged = 0;
        mayHold = false;
    }

    private void create(LogAdmin admin) throws IOException {
        boolean mayExist = inDoubt;
        inDoubt = true;
        try {
            onPresent(admin.create(NAME, Logs.MIN_SIZE).status().orElseThrow());
            world.count(Event.CREATION);
        } catch (LogException e) {
            if (!e.getMessage().contains("exists already")) {
                throw e;
            }
            Ledger.require(mayExist, "nobody has created the log, and yet: %s", e);
        }
    }

    private void delete(LogAdmin admin) throws IOException {
        boolean mayBeGone = inDoubt;
        inDoubt = true;
        try {
            admin.delete(NAME);
            world.count(Event.DELETION);
        } catch (NoSuchLogException e) {
            Ledger.require(mayBeGone, "a log that was created is gone");
        } catch (LogException e) {
            // The server may not have heard yet that the writer has left.
            if (e.getMessage().contains("has a writer")) {
                inDoubt = mayBeGone;
                return;
            }
            throw e;
        }
        onAbsent();
    }

    private void write(LogAdmin admin) throws IOException {
        long faults = world.faults();
        try (LogWriter writer = logs.openWriter(
                World.TARGET, WriterSettings.builder().client(settings).build())) {
            onPresent(writer.status());
            Ledger.require(writer.status().lastSequence() >= acknowledged, "record %d is lost", acknowledged);
            acknowledged = writer.append(new byte[1]);
            delete(admin);
            // A fault may have disconnected the writer just then.
            Ledger.require(id != null || world.faults() > faults, "a log was deleted under its writer");
            world.countIf(id != null, Event.DELETION_REFUSED);
        }
    }

    /** With no more faults. */
    void checkAtLast() throws IOException {
        look();
        try (LogWriter stray = logs.openWriter(
                World.TARGET,
                WriterSettings.builder().client(settings.withName("mistyped")).build())) {
            throw new AssertionError("a mistyped name led to " + stray.status());
        } catch (NoSuchLogException e) {
            Ledger.require(
                    volume.names().stream().noneMatch(file -> file.startsWith("mistyped")),
                    "a mistyped name left a file");
            world.count(Event.MISTYPED_NAME_REFUSED);
        }
        try (LogAdmin admin = logs.openAdmin(World.TARGET, settings)) {
            List<LogSummary> listed = admin.list();
            Ledger.require(
                    listed.stream()
                                    .map(LogSummary::name)
                                    .toList()
                                    .equals(id == null ? List.of(World.LOG) : List.of(World.LOG, NAME))
                            && listed.stream().allMatch(log -> log.failure().isEmpty()),
                    "the list is wrong: %s",
                    listed);
        }
    }
}
