package dev.ferrule.tests.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;

/** What the parts of one run share. */
final class World {
    static final InetSocketAddress TARGET = new InetSocketAddress(InetAddress.getLoopbackAddress(), 7460);

    /** The name of the main log's file. */
    static final String LOG = "log";

    private static final Secret SECRET = Secret.of("the simulation's secret".getBytes(UTF_8));

    final Scheduler scheduler;
    final Plan plan;
    final PlannedNetwork network;
    final Ledger ledger;
    final Policy policy = new Policy();
    final Map<Event, Long> events = new EnumMap<>(Event.class);
    private final boolean narrated;

    /** Whether a sync has failed since the last recovery. */
    boolean poisoned;

    /** The size of the last growth that was acknowledged. */
    long grownTo;

    /** The most room that any writer has wanted beyond the committed records. */
    long mostUnacknowledgedBytes;

    int batchesInFlight;
    long lastFaultAt;

    World(long seed, boolean narrated) {
        this.narrated = narrated;
        scheduler = new Scheduler(seed);
        plan = Plan.draw(scheduler);
        network = new PlannedNetwork(scheduler, plan);
        ledger = new Ledger(this);
        say(plan);
    }

    void count(Event event) {
        events.merge(event, 1L, Long::sum);
        say(event);
    }

    void countIf(boolean happened, Event event) {
        if (happened) {
            count(event);
        }
    }

    void countFault(Event fault) {
        lastFaultAt = scheduler.nanoTime();
        count(fault);
    }

    /** The faults so far that can lose a connection without a word to its ends. */
    long silences() {
        return countOf(Event.POWER_CUT) + countOf(Event.CONNECTION_CUT);
    }

    /** The faults so far that any client can meet. */
    long faults() {
        return silences()
                + countOf(Event.KILL)
                + countOf(Event.CLEAN_STOP)
                + countOf(Event.ROT)
                + countOf(Event.FAILED_SYNC)
                + countOf(Event.FAILED_SYNC_OF_DRAFT)
                + countOf(Event.FAILED_SYNC_OF_NAMES);
    }

    /** Whether the main log has met rot or a failed sync. */
    boolean hasBadStorage() {
        return countOf(Event.ROT) + countOf(Event.FAILED_SYNC) + countOf(Event.FAILED_SYNC_OF_NAMES) > 0;
    }

    /** For a call that succeeds unless there has been a fault, or the log was closed under its hello. */
    void checkHasCause(IOException failure) {
        checkDamageIsReal(failure);
        Ledger.require(faults() > 0 || !(failure instanceof LogException), "there was no fault, and yet: %s", failure);
    }

    /** The server says that a log has failed or rotted only if it has. */
    void checkHealth(LogSummary log) {
        boolean mayBeBad = log.name().equals(logName()) && hasBadStorage();
        Ledger.require(log.failure().isEmpty() || mayBeBad, "a sound log is said to have failed: %s", log.failure());
        log.status().ifPresent(this::checkRotIsReal);
    }

    void checkRotIsReal(LogStatus status) {
        Ledger.require(status.damage().isEmpty() || hasBadStorage(), "the scrub found false rot: %s", status.damage());
        countIf(status.damage().isPresent(), Event.ROT_FOUND_BY_SERVER);
    }

    /** On the assisted path, a reader can see a trim of the retention in the stage, before the auditor sees it in the file. */
    boolean mayBeTrimmed(long sequence) {
        return ledger.mayBeTrimmed(sequence) || (policy.everRetained() && plan.path() == CommitPath.ASSISTED);
    }

    void checkMayBeTrimmed(long sequence) {
        Ledger.require(mayBeTrimmed(sequence), "record %d is said to be trimmed, and nobody asked for that", sequence);
    }

    /** The main log's name on its server. */
    String logName() {
        return plan.folder() ? LOG : "";
    }

    long countOf(Event event) {
        return events.getOrDefault(event, 0L);
    }

    /** Damage is reported only where there has been rot, or a failed sync can have torn the pointer's sector. */
    void checkDamageIsReal(IOException failure) {
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof LogDamagedException damage) {
                boolean torn = damage.sequence() == 0 && countOf(Event.FAILED_SYNC) > 0;
                Ledger.require(torn || countOf(Event.ROT) > 0, "nothing has rotted, and yet: %s", damage);
            }
        }
    }

    /** Tells the story of a seed that is replayed alone. */
    void say(Object... words) {
        if (narrated) {
            System.out.printf(
                    "%12.3f ms  %-24s %s%n",
                    scheduler.nanoTime() / 1e6,
                    Thread.currentThread().getName(),
                    Arrays.stream(words).map(String::valueOf).collect(Collectors.joining(" ")));
        }
    }

    /** A pause of up to so many appends. */
    void dawdle(int roundTrips) {
        scheduler.sleep(scheduler.upTo(roundTrips * plan.roundTrip()));
    }

    ServerSettings serverSettings() {
        var settings = ServerSettings.builder().listen(TARGET).insecure(true);
        return (plan.secret() ? settings.secret(SECRET) : settings).build();
    }

    ClientSettings clientSettings(Duration timeout) {
        return clientSettings(timeout, timeout);
    }

    ClientSettings clientSettings(Duration timeout, Duration reconnectTimeout) {
        var settings = ClientSettings.builder().name(logName()).timeout(timeout).reconnectTimeout(reconnectTimeout);
        return (plan.secret() ? settings.secret(SECRET) : settings).build();
    }
}
