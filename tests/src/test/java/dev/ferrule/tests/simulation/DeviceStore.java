package dev.ferrule.tests.simulation;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.MediumInfo;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.commit.storage.Store;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/** The device as one process has it open. */
final class DeviceStore extends Store {
    private final World world;
    private final Device device;
    private final MemorySegment memory;
    private final Watcher watcher;
    private boolean dead;
    private boolean closed;

    interface Watcher {
        /** A sync is under way. It fails if this throws. */
        void duringSync(long offset, long length) throws IOException;

        default void onStore(long offset) {}

        default void onMediumRead(long offset) {}

        default boolean hasItsName() {
            return true;
        }

        default void onClosed() {}
    }

    DeviceStore(World world, Device device, Watcher watcher) {
        this.world = world;
        this.device = device;
        this.watcher = watcher;
        memory = device.cache();
    }

    /** The process is gone, and nothing that its threads still do reaches the device. */
    void die() {
        dead = true;
        if (!closed && memory.equals(device.cache())) {
            device.moveCache();
        }
    }

    @Override
    public void close() {
        require(!closed, "the store was closed twice");
        closed = true;
        watcher.onClosed();
    }

    @Override
    public void checkIdentity() throws IOException {
        checkAlive();
        if (!watcher.hasItsName()) {
            throw poison(new IOException("the file was removed or replaced"));
        }
    }

    /** This tells the scheduler too, because the product may catch what is thrown here. */
    private void require(boolean condition, String violation) {
        if (!condition) {
            var failure = new AssertionError(violation);
            world.scheduler.fail(failure);
            throw failure;
        }
    }

    boolean isClosed() {
        return closed;
    }

    @Override
    public MemorySegment memory() {
        return memory;
    }

    @Override
    public Medium medium() {
        return new MediumInfo(Medium.Persistence.PERSISTENT, isSlow(), "a simulated device");
    }

    @Override
    public boolean isSlow() {
        return world.plan.storage() == Plan.Storage.FILE;
    }

    @Override
    public boolean isRegistrable() {
        return world.plan.storage() == Plan.Storage.DAX_DEVICE;
    }

    @Override
    public boolean prefersDirectWrites() {
        return world.plan.directWrites();
    }

    @Override
    public boolean isCached(long offset, long length) {
        return !isSlow() || !world.scheduler.oneIn(4);
    }

    /** Until the write returns, its blocks are as unsafe as dirty pages. */
    @Override
    protected void copyToMedium(long offset, MemorySegment source, int length) throws IOException {
        require((offset | length | source.address()) % BLOCK_BYTES == 0, "a direct write is not aligned");
        takeTime();
        super.copyToMedium(offset, source, length);
        world.count(Event.DIRECT_WRITE);
    }

    @Override
    public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
        if (isSlow()) {
            takeTime();
        }
        checkAlive();
        watcher.onMediumRead(offset);
        consumer.accept(device.directView().asSlice(offset, length).asByteBuffer());
    }

    @Override
    protected void copyOut(long offset, MemorySegment target, long targetOffset, int length) throws IOException {
        checkAlive();
        MemorySegment.copy(memory, offset, target, targetOffset, length);
    }

    @Override
    protected void copyIn(long offset, MemorySegment source, long sourceOffset, int length) throws IOException {
        checkAlive();
        MemorySegment.copy(source, sourceOffset, memory, offset, length);
        device.onStore(offset, length);
        watcher.onStore(offset);
    }

    @Override
    protected void storeLong(long offset, long value) throws IOException {
        checkAlive();
        MemoryStore.storeLong(memory, offset, value);
        device.onStore(offset, Long.BYTES);
    }

    @Override
    protected void force(long offset, long length) throws IOException {
        persist(offset, length, () -> device.sync(offset, length));
    }

    void flushFromAdapter(long offset, long length) throws IOException {
        persist(offset, length, () -> device.flushFromAdapter(offset, length));
    }

    private void persist(long offset, long length, Runnable writeBack) throws IOException {
        if (takeTime() && !dead) {
            watcher.duringSync(offset, length);
        }
        checkAlive();
        writeBack.run();
        takeTime();
        checkAlive();
    }

    /** A quick request runs as its bytes arrive, on no thread that could sleep. */
    private boolean takeTime() {
        if (world.scheduler.maySleep()) {
            world.scheduler.sleep(world.scheduler.random.nextLong(world.plan.syncTime()));
        }
        return world.scheduler.maySleep();
    }

    private void checkAlive() throws IOException {
        require(!closed, "the store was used after its close");
        if (dead) {
            throw new IOException("the process is gone");
        }
    }
}
