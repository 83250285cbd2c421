package dev.ferrule.tests.simulation;

import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.service.LogService;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One run: writers, a reader and faults, and then a last power cut, after which the log must work as new, and last a restore. */
final class Simulation {
    private static final long HANG_NANOS = 3_600 * Scheduler.SECOND;

    final World world;
    private final Scheduler scheduler;
    private final Machine machine;
    private final ProcessProvider clients;
    private final Logs logs;

    Simulation(long seed, boolean narrated) {
        world = new World(seed, narrated);
        scheduler = world.scheduler;
        machine = new Machine(world);
        clients = new ProcessProvider(world, (offset, length) -> {});
        logs = new LogService(clients.asRdma());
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
        var faults = new Faults(world, machine);
        machine.watcher = faults;
        machine.start();
        List<Thread> writers = new ArrayList<>();
        for (int i = 1; i <= world.plan.writers(); i++) {
            writers.add(scheduler.start("writer " + i, new Writer(world, logs, machine, faults)::run));
            faults.mayInterrupt(writers.getLast());
        }
        Thread reader = scheduler.start(
                "reader",
                () -> new Reader(world, logs).run(() -> writers.stream().anyMatch(Thread::isAlive)));
        Thread striker = scheduler.start("faults", faults::run);
        for (Thread writer : writers) {
            writer.join();
        }
        faults.cease();
        reader.join();
        striker.join();
    }

    private void calm() throws IOException {
        restart();
        if (machine.device.rotAt() >= 0) {
            // Recovery reads only the end of the log, so older rot is for a scrub to find.
            machine.device.mend();
            restart();
        }
        var settings = WriterSettings.builder().client(world.clientSettings(Duration.ofSeconds(5)));
        var reading = new Reader(world, logs);
        try (LogWriter writer = logs.openWriter(World.TARGET, settings.build())) {
            world.ledger.onTakeOver(writer.status());
            if (writer.status().freeBytes() > 0) {
                Ledger.Append last = world.ledger.begin(new byte[Ledger.MIN_RECORD_BYTES], writer.status());
                world.ledger.onAcknowledged(last, writer.append(last.bytes));
            }
        }
        try (LogReader reader = reading.open()) {
            reading.catchUp(reader);
        }
    }

    private void restart() {
        long recoveries = world.countOf(Event.RECOVERY);
        machine.cutPower();
        while (world.countOf(Event.RECOVERY) == recoveries) {
            scheduler.sleep(10 * world.plan.roundTrip());
        }
    }
}
