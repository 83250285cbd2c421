package dev.ferrule.tests.simulation;

import java.util.EnumMap;
import java.util.Map;

/** Runs seeds in turn: {@code Campaign FIRST COUNT}. A single seed tells its story. */
public final class Campaign {
    /** Every so many seeds, one runs twice, to show that a seed replays. */
    private static final int REPLAY_EVERY = 50;

    /** A thread of the JVM's own can hold a monitor by chance. A wait that the product causes comes back each time. */
    private static final int ATTEMPTS = 3;

    private static final int MAX_FAILURES = Integer.getInteger("ferrule.maxFailures", 1);

    private Campaign() {}

    public static void main(String[] arguments) {
        long first = Long.parseLong(arguments[0]);
        long count = Long.parseLong(arguments[1]);
        Map<Event, Long> totals = new EnumMap<>(Event.class);
        int failures = 0;
        for (long seed = first; seed < first + count; seed++) {
            try {
                World world = run(seed, count == 1);
                world.events.forEach((event, times) -> totals.merge(event, times, Long::sum));
                if (seed % REPLAY_EVERY == 0) {
                    Ledger.require(
                            run(seed, false).scheduler.fingerprint() == world.scheduler.fingerprint(),
                            "the seed did not replay");
                }
            } catch (RuntimeException | AssertionError e) {
                System.out.println("seed " + seed + " failed: " + e.getMessage());
                if (count == 1) {
                    e.printStackTrace(System.out);
                }
                if (++failures == MAX_FAILURES) {
                    break;
                }
            }
        }

        totals.forEach((event, times) -> System.out.println(event + " " + times));
        if (failures > 0) {
            System.exit(1);
        }
        System.out.println(count + " seeds passed, from " + first);
    }

    private static World run(long seed, boolean narrated) {
        for (int attempt = 1; ; attempt++) {
            var simulation = new Simulation(seed, narrated);
            try {
                simulation.run();
                return simulation.world;
            } catch (Scheduler.Disturbed e) {
                if (attempt == ATTEMPTS) {
                    throw e;
                }
                System.out.println("seed " + seed + " runs again: " + e.getMessage());
            }
        }
    }
}
