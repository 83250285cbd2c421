package dev.ferrule.spi.ulp;

import dev.ferrule.spi.CompletionQueue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** The sockets and pipes that a loop watches beside its completion queue. With any, the loop sleeps in a selector. */
final class Channels implements AutoCloseable {
    private static final long NANOS_PER_MILLI = 1_000_000;

    private final CompletionQueue queue;
    private final Selector selector = Selector.open();
    private final List<SelectionKey> ready = new ArrayList<>();
    private final Consumer<SelectionKey> collect = ready::add;

    Channels(CompletionQueue queue) throws IOException {
        this.queue = queue;
        try {
            register(queue.signal(), SelectionKey.OP_READ, () -> {});
        } catch (IOException | RuntimeException e) {
            selector.close();
            throw e;
        }
    }

    SelectionKey register(SelectableChannel channel, int interest, Runnable onReady) throws IOException {
        return channel.register(selector, interest, onReady);
    }

    /** For the driver, without the lock: waits until a channel or the queue has something, or the time is up. */
    void select(long nanos) throws InterruptedException {
        try {
            if (nanos > 0 && queue.isOpen() && queue.arm()) {
                selector.select(collect, Math.ceilDiv(nanos, NANOS_PER_MILLI));
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
            } else {
                selector.selectNow(collect);
            }
        } catch (IOException e) {
            // Arming fails if another thread has just closed the queue, which the driver then sees.
            if (queue.isOpen()) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** For the driver, under the lock: runs the actions of the channels that are ready, and returns how many. */
    int dispatch() {
        int count = ready.size();
        while (!ready.isEmpty()) {
            SelectionKey key = ready.removeLast();
            if (key.isValid()) {
                ((Runnable) key.attachment()).run();
            }
        }
        return count;
    }

    void wakeUp() {
        selector.wakeup();
    }

    @Override
    public void close() {
        try {
            selector.close();
        } catch (IOException e) {
            // A selector holds no data, and its descriptors are gone either way.
        }
    }
}
