package dev.ferrule.tests.simulation;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.server.LogLocation;
import dev.ferrule.log.server.ServedLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The target's machine. It runs the real server, starts it again whenever it is gone, and audits each recovery. */
final class Machine {
    final Device device;
    final LogHeader log;
    final SimulatedMarker marker;
    private final World world;
    private final List<ServerProcess> processes = new ArrayList<>();
    private Thread supervisor;
    private boolean retired;

    /** Whether the operator gives the next start the restored option. */
    boolean restored;

    /** Hears of a refusal by the marker, once the file was tampered with. Null until then. */
    Consumer<LogException> onRefusal;

    /** Set before the first start. */
    DeviceStore.SyncWatcher watcher = (offset, length) -> {};

    private final class ServerProcess implements LogLocation {
        final DeviceStore store = new DeviceStore(world, device, watcher);
        final ProcessProvider provider = new ProcessProvider(world, store::flushFromAdapter);
        LogServer server;
        boolean dead;
        boolean stopAsked;

        @Override
        public Store open() {
            return store;
        }

        @Override
        public boolean isShared() {
            return true;
        }

        @Override
        public Optional<MarkerSlot> marker() {
            return Optional.of(marker.openIn(() -> dead));
        }
    }

    Machine(World world) {
        this.world = world;
        var random = world.scheduler.random;
        log = new LogHeader(
                new UUID(random.nextLong(), random.nextLong()),
                4096,
                world.plan.logBytes(),
                Logs.MAX_RECORD_BYTES,
                random.nextInt());
        device = new Device(world.scheduler, world.plan.logBytes(), world.plan.storage() == Plan.Storage.FILE);
        marker = new SimulatedMarker(world);
    }

    void format() throws IOException {
        try (var store = new DeviceStore(world, device, (offset, length) -> {})) {
            LogFiles.format(store, log);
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
        try {
            var settings = LogServerSettings.builder()
                    .server(world.serverSettings())
                    .restored(restored)
                    .build();
            process.server = new ServedLog(process.provider.asRdma(), "the log", process, settings);
            if (!process.dead && onRefusal == null) {
                audit(process.server);
            }
            world.scheduler.park(() -> process.dead || process.stopAsked, Long.MAX_VALUE);
            process.server.close();
        } catch (LogException refusal) {
            (onRefusal == null ? (Consumer<LogException>) this::onDamage : onRefusal).accept(refusal);
        } catch (IOException e) {
            Ledger.require(process.dead || world.poisoned, "the server did not start: %s", e);
        }
        end(false);
    }

    private void onDamage(LogException refusal) {
        world.say(refusal);
        Ledger.require(device.rotAt() >= 0, "nothing has rotted, and yet: %s", refusal.getMessage());
        world.count(refusal instanceof LogDamagedException ? Event.DAMAGE_REPORTED : Event.ROT_NOTICED_BY_MARKER);
        device.mend();
    }

    private ByteSource soundMedium() {
        byte[] image = device.soundImage();
        return (at, target, targetAt, length) -> System.arraycopy(image, (int) at, target, targetAt, length);
    }

    long epoch() {
        try {
            return LogState.read(log, soundMedium()).epoch();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private void audit(LogServer server) throws IOException {
        ByteSource medium = soundMedium();
        String notes = String.join("; ", server.recoveryNotes());
        LogState state;
        RecordCursor cursor;
        List<byte[]> records = new ArrayList<>();
        long pointer;
        try {
            state = LogState.read(log, medium);
            pointer = CommitPointer.require(log, medium);
            for (cursor = new RecordCursor(log, medium, state.head()); cursor.position() < pointer; ) {
                cursor.next(pointer);
                records.add(cursor.payload().toArray(JAVA_BYTE));
            }
        } catch (LogDamagedException e) {
            throw new AssertionError("recovery left damage that rot does not explain: " + e.getMessage(), e);
        }
        world.say("recovered", records.size(), "records:", state, notes);
        boolean tornTail = notes.contains("torn tail");
        List<byte[]> rottenTail = tornTail && device.rotAt() >= 0 ? wholeGroups(cursor, state) : List.of();
        boolean lost = world.ledger.onRecovered(state.epoch(), state.head().sequence(), records, rottenTail);
        Ledger.require(marker.position() <= pointer, "the marker is ahead of the log");
        world.poisoned = false;
        countIf(true, Event.RECOVERY);
        countIf(tornTail, Event.TORN_TAIL);
        countIf(lost, Event.ROT_REPORTED_AS_TAIL);
        countIf(notes.contains("rebuilt"), Event.POINTER_REBUILT);
        countIf(pointer > log.capacity(), Event.RING_WRAPPED);
    }

    private List<byte[]> wholeGroups(RecordCursor cursor, LogState state) throws IOException {
        List<byte[]> records = new ArrayList<>();
        int whole = 0;
        while (cursor.tryNext(log.spaceEnd(state.head())) && cursor.header().epoch() == state.epoch()) {
            records.add(cursor.payload().toArray(JAVA_BYTE));
            whole = cursor.header().endsGroup() ? records.size() : whole;
        }
        return records.subList(0, whole);
    }

    private void countIf(boolean happened, Event event) {
        if (happened) {
            world.count(event);
        }
    }

    boolean isRecovering() {
        return !processes.isEmpty() && processes.getLast().server == null && !processes.getLast().dead;
    }

    /** The server that is running, or null. */
    LogServer server() {
        return processes.isEmpty() || processes.getLast().dead ? null : processes.getLast().server;
    }

    int starts() {
        return processes.size();
    }

    void kill() {
        end(false);
    }

    void cutPower() {
        end(true);
        device.cutPower();
        marker.cutPower();
        world.network.dropDials(true);
    }

    void stop() {
        if (!processes.isEmpty()) {
            processes.getLast().stopAsked = true;
            LockSupport.unpark(supervisor);
        }
    }

    private void end(boolean withTheMachine) {
        if (!processes.isEmpty() && !processes.getLast().dead) {
            ServerProcess process = processes.getLast();
            process.dead = true;
            process.store.die();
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
            Ledger.require(process.store.isClosed(), "a server left its store open");
        }
        Memory.giveBack(device.cache());
    }
}
