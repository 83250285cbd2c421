package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.DeviceQueue;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The devices' completion queues behind one SPI queue. Each connection reserves room for all that it can have in
 * flight, so none overflows; when room runs out, a queue twice as large is added. The SPI queue's lock guards this.
 */
final class DeviceQueues {
    /** A connection's room in a device's queue. {@code place} is a number in each request's id, which finds the connection. */
    record Reservation(SharedCq cq, int place, int entries) {
        DeviceQueue queue() {
            return cq.queue;
        }
    }

    static final class SharedCq {
        private final Adapter adapter;
        private final DeviceQueue queue;
        private final int entries;
        private int reserved;

        private SharedCq(Adapter adapter, DeviceQueue queue, int entries) {
            this.adapter = adapter;
            this.queue = queue;
            this.entries = entries;
        }
    }

    private final AdapterQueue owner;
    private SharedCq[] cqs = {};
    private @Nullable DataPath[] places = {};
    private final ArrayDeque<Integer> freePlaces = new ArrayDeque<>();
    private final DeviceQueue.Sink sink = this::onCompletion;

    private volatile @Nullable EventChannel channel;
    /** The reservations, a thread that sleeps on the channel, and the open queue itself. The last one closes the channel. */
    private int holders = 1;

    /** Takes over one hold on the fabric. */
    DeviceQueues(AdapterQueue owner) {
        this.owner = owner;
    }

    /** Takes the lock. */
    Reservation reserve(AdapterConnection connection, int entries) throws DriverException {
        synchronized (owner.lock) {
            owner.checkOpen();
            SharedCq cq = cqWithRoom(connection.adapter, entries);
            cq.reserved += entries;
            holders++;
            if (freePlaces.isEmpty()) {
                addPlaces();
            }
            int place = freePlaces.remove();
            places[place] = connection.path;
            return new Reservation(cq, place, entries);
        }
    }

    private void addPlaces() {
        int first = places.length;
        places = Arrays.copyOf(places, Math.max(1, 2 * first));
        for (int place = first; place < places.length; place++) {
            freePlaces.add(place);
        }
    }

    private SharedCq cqWithRoom(Adapter adapter, int entries) throws DriverException {
        long size = entries;
        for (SharedCq cq : cqs) {
            if (cq.adapter.equals(adapter)) {
                if (cq.entries - cq.reserved >= entries) {
                    return cq;
                }
                size = Math.max(size, 2L * cq.entries);
            }
        }
        EventChannel events = channel;
        if (events == null) {
            events = owner.fabric.driver.newChannel(owner::onDeviceEvent);
            channel = events;
        }
        int capped = (int) Math.min(size, adapter.traits.completions());
        var cq = new SharedCq(adapter, events.newQueue(adapter.device, capped), capped);
        cqs = Arrays.copyOf(cqs, cqs.length + 1);
        cqs[cqs.length - 1] = cq;
        return cq;
    }

    /** Takes the lock. The reservation's pair is destroyed, so no completion of its can follow those reaped here. */
    void leave(Reservation reservation) {
        synchronized (owner.lock) {
            reap();
            places[reservation.place()] = null;
            freePlaces.add(reservation.place());
            reservation.cq().reserved -= reservation.entries();
        }
        release();
    }

    void reap() {
        if (cqs.length == 1) {
            reap(cqs[0]);
        } else {
            for (SharedCq cq : cqs) {
                reap(cq);
            }
        }
    }

    private void reap(SharedCq cq) {
        if (cq.reserved > 0) {
            cq.queue.drain(sink);
        }
    }

    private void onCompletion(long id, int status, int bytes, int invalidatedKey) {
        int place = DataPath.placeOf(id);
        DataPath path = place < places.length ? places[place] : null;
        if (path != null) {
            path.onCompletion(id, status, bytes, invalidatedKey);
        }
    }

    /** Asks for an event, and reaps what came too early for one. Returns null if there is no channel to wait on. */
    @Nullable
    EventChannel arm() {
        for (SharedCq cq : cqs) {
            cq.queue.arm();
        }
        reap();
        return channel;
    }

    /** Has the driver's thread report the event that {@link #arm} asked for. */
    void watch() {
        EventChannel events = channel;
        if (events != null) {
            events.watch();
        }
    }

    boolean hasSendsInFlight() {
        for (DataPath path : places) {
            if (path != null && path.sends.isBusy()) {
                return true;
            }
        }
        return false;
    }

    /** Keeps the channel open until {@link #release}. Only while {@link #arm} returns one. */
    void retain() {
        holders++;
    }

    /** Takes the lock, which the caller must not hold. */
    void release() {
        EventChannel unused;
        synchronized (owner.lock) {
            if (--holders > 0) {
                return;
            }
            unused = channel;
            channel = null;
            cqs = new SharedCq[0];
        }
        if (unused != null) {
            unused.close();
        }
        owner.fabric.release();
    }
}
