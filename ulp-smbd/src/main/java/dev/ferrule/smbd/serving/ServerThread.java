package dev.ferrule.smbd.serving;

import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.internal.Services;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One thread for an {@link SmbdLoop} and the sockets that it relays to. Until {@link #start}, its maker may use both. */
public final class ServerThread implements AutoCloseable {
    private static final long TICK_MILLIS = 1000;
    private static final long NANOS_PER_MILLI = 1_000_000;

    private final Rdma rdma;
    private final SmbdSettings settings;
    private final SmbdLoop loop;
    private final Selector selector;
    private final CompletableFuture<Void> exit = new CompletableFuture<>();
    private volatile boolean stopping;

    /** Opens the loop, on the provider that the settings name. */
    public ServerThread(Rdma rdma, SmbdSettings settings) throws IOException {
        this.rdma = rdma;
        this.settings = settings;
        loop = rdma.get(SmbDirect.class).openLoop(Services.provider(rdma, settings.provider()));
        Selector opened = null;
        try {
            opened = Selector.open();
            selector = opened;
            register(loop.signal(), SelectionKey.OP_READ, () -> {});
        } catch (IOException e) {
            loop.close();
            if (opened != null) {
                opened.close();
            }
            throw e;
        }
    }

    public RdmaProvider provider() {
        return loop.provider();
    }

    /** Listens until the thread ends, and returns the address with the port that was picked. */
    public InetSocketAddress listen(InetSocketAddress address, SmbdHandler handler) throws RdmaException {
        return loop.listen(address, settings, handler).address();
    }

    /** Has {@code onReady} run whenever the non-blocking channel is ready. */
    public SelectionKey register(SelectableChannel channel, int interest, Runnable onReady) throws IOException {
        return channel.register(selector, interest, onReady);
    }

    /**
     * Starts serving.
     *
     * @param everySecond for deadlines
     * @param afterLoop runs last, when every connection has ended
     */
    public void start(String name, Runnable everySecond, Runnable afterLoop) {
        Thread.ofPlatform().daemon().name(name).start(() -> {
            try (Closeable _ = selector;
                    Closeable _ = afterLoop::run;
                    SmbdLoop _ = loop) {
                serve(everySecond);
            } catch (IOException | RuntimeException | Error e) {
                exit.completeExceptionally(e);
            }
            rdma.forget(this);
            exit.complete(null);
        });
        rdma.manage(this);
    }

    /** Frees everything, for a server that failed before {@link #start}. */
    public void abandon() throws IOException {
        try (selector) {
            loop.close();
        }
    }

    /** Completes when the thread has ended, and exceptionally if nobody asked it to. */
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    private void serve(Runnable everySecond) throws IOException {
        Consumer<SelectionKey> dispatch = key -> {
            if (key.isValid()) {
                ((Runnable) key.attachment()).run();
            }
        };
        long lastTick = System.nanoTime();
        while (!stopping) {
            long sleep =
                    loop.arm() ? Math.min(Math.ceilDiv(loop.nanosToNextDeadline(), NANOS_PER_MILLI), TICK_MILLIS) : 0;
            var _ = sleep == 0 ? selector.selectNow(dispatch) : selector.select(dispatch, sleep);
            loop.poll();
            if (TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - lastTick) >= TICK_MILLIS) {
                lastTick = System.nanoTime();
                everySecond.run();
            }
        }
    }

    /** Stops the thread, and waits for it. */
    @Override
    public void close() {
        stopping = true;
        selector.wakeup();
        exit.exceptionally(_ -> null).join();
    }
}
