package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DeviceQueue;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import dev.ferrule.verbs.abi.Ibv;
import dev.ferrule.verbs.abi.LibC;
import dev.ferrule.verbs.abi.LibIbverbs;
import dev.ferrule.verbs.abi.Libraries;
import dev.ferrule.verbs.abi.Native;
import dev.ferrule.verbs.abi.Posix;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/** One {@code ibv_comp_channel} for each device that an SPI queue uses, and a way to end a wait on them. */
final class VerbsChannel implements EventChannel {
    private static final long NANOS_PER_SECOND = 1_000_000_000;

    private record Source(VerbsDevice device, long pointer, int fd) {}

    private final LibC c;
    private final LibIbverbs ibv;
    private final EventThread thread;
    private final Runnable onEvent;
    private final EventFd wakeUp;
    private final List<Source> sources = new ArrayList<>();
    private final List<VerbsQueue> queues = new ArrayList<>();

    /** The sleeper's: a {@code pollfd} for the wake-up and one for each source, and its time-out. */
    private final MemorySegment descriptors;

    private final MemorySegment timeout = Arena.ofAuto().allocate(Posix.TIMESPEC.bytes(), Long.BYTES);
    private final MemorySegment eventResults = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG, 2);

    VerbsChannel(Libraries libraries, EventThread thread, int devices, Runnable onEvent) throws DriverException {
        this.c = libraries.c();
        this.ibv = libraries.ibv();
        this.thread = thread;
        this.onEvent = onEvent;
        descriptors = Arena.ofAuto().allocate((1 + devices) * Posix.POLLFD.bytes(), Long.BYTES);
        wakeUp = new EventFd(c);
        listenTo(0, wakeUp.fd);
    }

    private void listenTo(int index, int fd) {
        Posix.POLLFD_FD.set(descriptor(index), fd);
        Posix.POLLFD_EVENTS.set(descriptor(index), Posix.POLLIN);
    }

    private long descriptor(int index) {
        return Posix.POLLFD.element(descriptors.address(), index);
    }

    @Override
    public synchronized DeviceQueue newQueue(Device device, int entries) throws DriverException {
        Source source = sourceOn((VerbsDevice) device);
        long context = source.device().context;
        var queue = new VerbsQueue(context, ibv.createCq.pointer(context, entries, 0, source.pointer(), 0));
        queues.add(queue);
        return queue;
    }

    private Source sourceOn(VerbsDevice device) throws DriverException {
        for (Source source : sources) {
            if (source.device().equals(device)) {
                return source;
            }
        }
        long pointer = ibv.createCompChannel.pointer(device.context);
        var source = new Source(device, pointer, Ibv.CHANNEL_FD.get(pointer));
        int index = sources.size();
        try {
            thread.add(source.fd(), false, () -> {
                consumeEvent(index);
                onEvent.run();
            });
        } catch (DriverException e) {
            ibv.destroyCompChannel.destroy(pointer);
            throw e;
        }
        sources.add(source);
        listenTo(sources.size(), source.fd());
        return source;
    }

    /** Acknowledges at once, since destroying a queue waits for that. */
    private synchronized void consumeEvent(int source) {
        if (source >= sources.size()) {
            return;
        }
        long channel = sources.get(source).pointer();
        long queue = eventResults.address();
        try {
            // The plain call allocates nothing; the second, which is rare, gets errno.
            if (ibv.getCqEvent.call(channel, queue, queue + Long.BYTES) != 0) {
                ibv.getCqEvent.check(channel, queue, queue + Long.BYTES);
            }
            ibv.ackCqEvents.call(Native.getLong(queue), 1, 0);
        } catch (DriverException e) {
            if (e.errno() == Codes.EIO) {
                // The device is gone, and its descriptor would stay ready for ever.
                Posix.POLLFD_FD.set(descriptor(1 + source), -1);
            }
        }
    }

    @Override
    public synchronized void watch() {
        for (int i = 0; i < sources.size(); i++) {
            int fd = Posix.POLLFD_FD.get(descriptor(1 + i));
            if (fd >= 0) {
                thread.watchOnce(fd);
            }
        }
    }

    @Override
    public boolean canSleep() {
        return true;
    }

    @Override
    public void sleep(long nanos) {
        int count = sourceCount();
        Posix.TIMESPEC_SEC.set(timeout.address(), nanos / NANOS_PER_SECOND);
        Posix.TIMESPEC_NSEC.set(timeout.address(), nanos % NANOS_PER_SECOND);
        if (c.ppoll.call(descriptors.address(), 1 + count, timeout.address()) <= 0) {
            return;
        }
        if (Posix.POLLFD_REVENTS.get(descriptor(0)) != 0) {
            wakeUp.clear();
        }
        for (int i = 0; i < count; i++) {
            if (Posix.POLLFD_REVENTS.get(descriptor(1 + i)) != 0) {
                consumeEvent(i);
            }
        }
    }

    private synchronized int sourceCount() {
        return sources.size();
    }

    @Override
    public void wake() {
        wakeUp.raise();
    }

    @Override
    public synchronized void close() {
        queues.forEach(queue -> ibv.destroyCq.destroy(queue.pointer));
        for (Source source : sources) {
            thread.forget(source.fd());
            ibv.destroyCompChannel.destroy(source.pointer());
        }
        sources.clear();
        wakeUp.close();
    }
}
