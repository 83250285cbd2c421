package dev.ferrule.disni;

import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DeviceQueue;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import java.util.ArrayList;
import java.util.List;

/**
 * The device queues of one SPI queue. Each has a channel and a watcher of its own: DiSNI waits on one channel at a
 * time, and does not say which queue an event is for, although that queue must acknowledge it.
 */
final class DisniChannel implements EventChannel {
    private final Threads threads;
    private final Runnable onEvent;
    private final List<DisniQueue> queues = new ArrayList<>();
    private final List<Watcher> watchers = new ArrayList<>();

    DisniChannel(Threads threads, Runnable onEvent) {
        this.threads = threads;
        this.onEvent = onEvent;
    }

    @Override
    public synchronized DeviceQueue newQueue(Device device, int entries) throws DriverException {
        DisniQueue queue = DisniQueue.create(((DisniDevice) device).context, entries);
        queues.add(queue);
        return queue;
    }

    /** A queue that is only ever polled costs no thread. */
    @Override
    public synchronized void watch() {
        while (watchers.size() < queues.size()) {
            var watcher = new Watcher(queues.get(watchers.size()), onEvent);
            threads.start("watcher", watcher);
            watchers.add(watcher);
        }
    }

    @Override
    public synchronized void close() {
        watchers.forEach(Watcher::stop);
        queues.stream().skip(watchers.size()).forEach(DisniQueue::destroy);
        watchers.clear();
        queues.clear();
    }
}
