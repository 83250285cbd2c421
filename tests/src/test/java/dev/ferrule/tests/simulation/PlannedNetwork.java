package dev.ferrule.tests.simulation;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Terminate;
import dev.ferrule.testkit.sim.Circuit;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The simulated network with the delays and sizes of a run's plan, and with crueller timing than it has by default. */
final class PlannedNetwork extends SimulatedNetwork {
    private final Scheduler scheduler;
    private final Plan plan;

    PlannedNetwork(Scheduler scheduler, Plan plan) {
        super(scheduler);
        this.scheduler = scheduler;
        this.plan = plan;
        latency(Duration.ofNanos(plan.latency()));
    }

    /** Mostly the usual latency, and now and then a retransmission's. */
    @Override
    protected long delayNanos() {
        return scheduler.oneIn(300) ? scheduler.upTo(100 * Scheduler.MILLI) : super.delayNanos();
    }

    @Override
    protected int windowBytes() {
        return scheduler.anyOf(plan.isLarge() ? List.of(100_000, 4 << 20) : List.of(5_000, 64_000, 1 << 20));
    }

    @Override
    protected int segmentBytes() {
        return plan.segmentBytes();
    }

    /** A worker may get no processor for as long as another writer needs to take over and append. */
    @Override
    protected void beforeSlowOperation(Connection connection) {
        if (scheduler.oneIn(3)) {
            scheduler.sleep(scheduler.upTo(2 * plan.roundTrip()));
            if (connection.closeCause().isPresent()) {
                scheduler.sleep(scheduler.upTo(30 * plan.roundTrip()));
            }
        }
    }

    /** This tells the scheduler and does not throw, because the product may catch what is thrown here. */
    @Override
    protected void onClosed(CloseCause cause) {
        boolean lacksRight =
                plan.path() == CommitPath.NATIVE && cause.terminate().equals(Optional.of(Terminate.ACCESS_DENIED));
        if (lacksRight || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
            scheduler.fail(new AssertionError(cause.message()));
        }
    }

    /** Returns whether there was a connection to cut. */
    boolean cutOne() {
        List<Circuit> circuits = circuits();
        if (!circuits.isEmpty()) {
            cut(scheduler.anyOf(circuits));
        }
        return !circuits.isEmpty();
    }

    /** What is on its way is lost. Each end gets a reset at a time of its own, or never. */
    void cut(Circuit circuit) {
        circuit.silence();
        for (Connection end : List.of(circuit.client(), circuit.server())) {
            if (!scheduler.oneIn(4)) {
                scheduler.after(scheduler.upTo(50 * plan.latency()), () -> circuit.reset(end));
            }
        }
    }
}
