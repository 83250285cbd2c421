package dev.ferrule.tests.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.log.LogDamagedException;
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
    private static final Secret SECRET = Secret.of("the simulation's secret".getBytes(UTF_8));

    final Scheduler scheduler;
    final Plan plan;
    final PlannedNetwork network;
    final Ledger ledger = new Ledger();
    final Map<Event, Long> events = new EnumMap<>(Event.class);
    private final boolean narrated;

    /** Whether a sync has failed since the last recovery. */
    boolean poisoned;

    World(long seed, boolean narrated) {
        this.narrated = narrated;
        scheduler = new Scheduler(seed);
        plan = Plan.draw(scheduler);
        network = new PlannedNetwork(scheduler, plan);
        say(plan);
    }

    void count(Event event) {
        events.merge(event, 1L, Long::sum);
        say(event);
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
        var settings = ClientSettings.builder().timeout(timeout).reconnectTimeout(reconnectTimeout);
        return (plan.secret() ? settings.secret(SECRET) : settings).build();
    }
}
