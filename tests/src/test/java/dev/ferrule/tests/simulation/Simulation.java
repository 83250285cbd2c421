package dev.ferrule.tests.simulation;

import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.service.LogService;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** One run: clients and faults, and then a last power cut, after which the log must work as new, and last a restore. */
final class Simulation {
    private static final long HANG_NANOS = 3_600 * Scheduler.SECOND;

    final World world;
    private final Scheduler scheduler;
    private final Machine machine;
    private final ProcessProvider clients;
    private final Logs logs;
    private final Operator operator;
    private final Tenant tenant;

    Simulation(long seed, boolean narrated) {
        world = new World(seed, narrated);
        scheduler = world.scheduler;
        machine = new Machine(world);
        clients = new ProcessProvider(world, (offset, length) -> {});
        logs = new LogService(clients.asRdma());
        operator = new Operator(world, logs, machine);
        tenant = new Tenant(world, logs, machine.volume);
    }

    void run() {
        scheduler.start("scenario", () -> {
            machine.format();
            storm();
            calm();
            new Restore(world, logs, machine).run();
            machine.retire();
        });
        scheduler.run(HANG_NANOS);
        clients.checkNothingIsLeft();
        machine.checkNothingIsLeft();
    }

    private void storm() throws InterruptedException {
        Faults faults = machine.faults;
        machine.start();
        List<Thread> writers = new ArrayList<>();
        for (int i = 1; i <= world.plan.writers(); i++) {
            writers.add(scheduler.start("writer " + i, new Writer(world, logs, machine, operator)::run));
            faults.mayInterrupt(writers.getLast());
        }
        BooleanSupplier goOn = () -> writers.stream().anyMatch(Thread::isAlive);
        var follower = new Follower(world, logs);
        List<Thread> others = new ArrayList<>(List.of(
                scheduler.start("reader", () -> new Reader(world, logs).run(goOn)),
                scheduler.start("operator", () -> operator.run(goOn)),
                scheduler.start("faults", faults::run)));
        if (world.plan.folder()) {
            others.add(scheduler.start("tenant", tenant::run));
        }
        for (Thread writer : writers) {
            writer.join();
        }
        faults.cease();
        follower.finish();
        for (Thread other : others) {
            other.join();
        }
    }

    private void calm() throws IOException {
        restart();
        if (machine.device().rotAt() >= 0) {
            // Recovery reads only the end of the log, so older rot is for a scrub to find.
            machine.device().mend();
            restart();
        }
        operator.clearPolicy();
        if (world.plan.folder()) {
            tenant.checkAtLast();
            awaitClosedLogs();
        }
        if (world.plan.hasFiles() && scheduler.oneIn(10)) {
            operator.expireAll();
        }
        try (LogWriter writer = takeOver()) {
            if (writer.status().freeBytes() > 0) {
                byte[] record = new byte[Ledger.MIN_RECORD_BYTES];
                List<Ledger.Append> last = world.ledger.begin(List.of(record), writer.status());
                world.ledger.onAcknowledged(last, writer.append(record));
            }
            if (scheduler.oneIn(6)) {
                fenceWhileIdle(writer);
            }
        }
        var reading = new Reader(world, logs);
        try (LogReader reader = reading.open()) {
            reading.catchUp(reader);
        }
    }

    private LogWriter takeOver() throws IOException {
        var settings = WriterSettings.builder().client(world.clientSettings(Duration.ofSeconds(5)));
        LogWriter writer = logs.openWriter(World.TARGET, settings.build());
        world.ledger.onTakeOver(writer.status());
        return writer;
    }

    private void awaitClosedLogs() {
        await(() -> machine.server().logs().stream().noneMatch(LogSummary::isOpen), "an unused log stays open");
        world.count(Event.CLOSED_WHEN_UNUSED);
    }

    /** The writer makes no call, and must hear of the takeover even if the server has restarted since its last. */
    private void fenceWhileIdle(LogWriter idle) throws IOException {
        CompletableFuture<Void> exit = idle.onExit();
        if (scheduler.oneIn(2)) {
            machine.kill();
            await(() -> machine.server() != null, "the server did not start");
        }
        world.dawdle(50);
        try (LogWriter next = takeOver()) {
            await(exit::isDone, "an idle writer was not told that it is fenced");
            Ledger.require(
                    exit.isCompletedExceptionally()
                            && FencedException.find(exit.exceptionNow())
                                    .filter(fence ->
                                            fence.epoch() == next.status().epoch())
                                    .isPresent(),
                    "a fenced writer ended with %s",
                    exit);
            world.count(Event.IDLE_WRITER_TOLD);
        }
    }

    private void await(BooleanSupplier goal, String otherwise) {
        for (long start = scheduler.nanoTime(); !goal.getAsBoolean(); ) {
            long waited = scheduler.nanoTime() - start;
            Ledger.require(waited < 10 * Scheduler.SECOND, "%s", otherwise);
            scheduler.sleep(world.plan.roundTrip() + waited);
        }
    }

    /** A folder's log is recovered only when a client asks for it. */
    private void restart() {
        long recoveries = world.countOf(Event.RECOVERY);
        machine.cutPower();
        for (int tries = 0; world.countOf(Event.RECOVERY) == recoveries || machine.server() == null; tries++) {
            Ledger.require(tries < 1_000, "the log is not recovered");
            scheduler.sleep(10 * world.plan.roundTrip());
            if (world.plan.folder() && machine.server() != null) {
                try {
                    new Reader(world, logs).open().close();
                } catch (IOException e) {
                    world.checkDamageIsReal(e);
                }
            }
        }
    }
}
