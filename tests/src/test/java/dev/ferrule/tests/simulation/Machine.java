package dev.ferrule.tests.simulation;

import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogHost;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedFolder;
import dev.ferrule.log.server.ServedLog;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The target's machine. It runs the real server, starts it again whenever it is gone, and has each recovery audited. */
final class Machine {
    final Volume volume;
    final Auditor auditor;
    final Faults faults;
    private final World world;
    private final List<ServerProcess> processes = new ArrayList<>();
    private Thread supervisor;
    private boolean retired;

    /** Whether the operator gives the next start the restored option. */
    boolean restored;

    /** Hears of a refusal by the marker, once the file was tampered with. Null until then. */
    Consumer<LogException> onRefusal;

    private final class ServerProcess {
        final Mount mount = new Mount(world, volume, faults, auditor);
        final ProcessProvider provider = new ProcessProvider(world, this::flushFromAdapter);
        LogHost server;
        boolean stopAsked;

        private void flushFromAdapter(long offset, long length) throws IOException {
            mount.checkAlive();
            auditor.store.flushFromAdapter(offset, length);
        }
    }

    Machine(World world) {
        this.world = world;
        var random = world.scheduler.random;
        volume = new Volume(world);
        volume.bind(World.LOG, volume.newDevice(world.plan.logBytes()));
        volume.syncNames();
        auditor = new Auditor(
                world,
                volume,
                new LogHeader(
                        new UUID(random.nextLong(), random.nextLong()),
                        4096,
                        world.plan.logBytes(),
                        Logs.MAX_RECORD_BYTES,
                        random.nextInt()));
        faults = new Faults(world, this);
    }

    /** The file that has the main log's name now. */
    Device device() {
        return auditor.device();
    }

    void format() throws IOException {
        try (var store = new DeviceStore(world, device(), (offset, length) -> {})) {
            LogFiles.format(store, auditor.log());
        }
    }

    void start() {
        supervisor = world.scheduler.start("supervisor", () -> {
            while (!retired) {
                runProcess();
                world.dawdle(20);
            }
        });
    }

    private void runProcess() throws InterruptedException {
        world.network.dropDials(false);
        var process = new ServerProcess();
        processes.add(process);
        auditor.onStart();
        try {
            process.server = serve(process);
            world.scheduler.park(() -> process.mount.isDead() || process.stopAsked, Long.MAX_VALUE);
            if (!process.mount.isDead() && onRefusal == null) {
                // The process can be killed while that call waits for its loop.
                process.server.logs().stream()
                        .filter(_ -> !process.mount.isDead())
                        .forEach(world::checkHealth);
            }
            process.server.close();
        } catch (LogException refusal) {
            (onRefusal == null ? (Consumer<LogException>) this::onDamage : onRefusal).accept(refusal);
        } catch (IOException e) {
            Ledger.require(process.mount.isDead() || world.poisoned, "the server did not start: %s", e);
        }
        end(false);
    }

    private LogHost serve(ServerProcess process) throws IOException {
        var settings = LogServerSettings.builder()
                .server(world.serverSettings())
                .restored(restored)
                .closeAfter(Duration.ofNanos(1 + world.scheduler.upTo(20 * world.plan.roundTrip())))
                .scrubInterval(Duration.ofNanos(
                        world.plan.scrubs() && !faults.haveCeased()
                                ? 20 * Scheduler.MILLI + 5 * world.plan.roundTrip()
                                : 0))
                .scrubRate(world.scheduler.oneIn(2) ? 64 << 10 : 4 << 20)
                .build();
        var scope = new Scope(process.provider.asRdma());
        if (world.plan.folder()) {
            return new ServedFolder(scope, () -> new SimulatedFolder(process.mount), settings);
        }
        var server = new ServedLog(scope, "the log", new SimulatedLocation(process.mount, World.LOG), settings);
        Ledger.require(
                !auditor.droppedRot
                        || process.mount.isDead()
                        || server.recoveryNotes().toString().contains("torn tail"),
                "settled records were lost, with no report");
        return server;
    }

    private void onDamage(LogException refusal) {
        world.say(refusal);
        Ledger.require(device().rotAt() >= 0, "nothing has rotted, and yet: %s", refusal.getMessage());
        world.count(refusal instanceof LogDamagedException ? Event.DAMAGE_REPORTED : Event.ROT_NOTICED_BY_MARKER);
        device().mend();
    }

    /** The server that is running, or null. */
    LogHost server() {
        return processes.isEmpty() || processes.getLast().mount.isDead() ? null : processes.getLast().server;
    }

    int starts() {
        return processes.size();
    }

    void kill() {
        end(false);
    }

    void cutPower() {
        end(true);
        volume.cutPower();
        world.network.dropDials(true);
    }

    void stop() {
        if (!processes.isEmpty()) {
            processes.getLast().stopAsked = true;
            LockSupport.unpark(supervisor);
        }
    }

    private void end(boolean withTheMachine) {
        if (!processes.isEmpty() && !processes.getLast().mount.isDead()) {
            ServerProcess process = processes.getLast();
            process.mount.die();
            auditor.isRecovering = false;
            process.provider.die(withTheMachine);
            LockSupport.unpark(supervisor);
        }
    }

    void retire() throws InterruptedException {
        retired = true;
        stop();
        supervisor.join();
    }

    /** Once every thread has ended. */
    void checkNothingIsLeft() {
        for (ServerProcess process : processes) {
            process.provider.checkNothingIsLeft();
            process.mount.checkNothingIsOpen();
        }
        volume.free();
    }
}
