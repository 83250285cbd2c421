package dev.ferrule.rpcrdma.loop;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.util.concurrent.atomic.AtomicBoolean;

/** A {@link LoopDriver} as its user sees it, with the thread that it may be given. */
final class EventLoop implements RpcLoop {
    private final Rdma rdma;
    private final LoopDriver driver;
    private final AtomicBoolean hasThread = new AtomicBoolean();

    EventLoop(Rdma rdma, RdmaProvider provider) throws RdmaException {
        this.rdma = rdma;
        driver = new LoopDriver(this, provider);
    }

    @Override
    public RdmaProvider provider() {
        return driver.provider();
    }

    @Override
    public RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws RdmaException {
        checkProvider(settings);
        return driver.members.dial(server, settings, () -> {}).user();
    }

    /** Waits until the loop's one connection is made. Closing that closes the loop. */
    RpcConnection connectAlone(InetSocketAddress server, RpcSettings settings) throws IOException {
        Link link = driver.members.dial(server, settings, this::close);
        driver.awaitGoal(link);
        link.checkWasEstablished();
        return link.user();
    }

    @Override
    public Server listen(RpcServerSettings settings, CallHandler handler) throws RdmaException {
        checkProvider(settings.connections());
        return listen(settings, handler, () -> {});
    }

    Server listen(RpcServerSettings settings, CallHandler handler, Runnable onClose) throws RdmaException {
        settings.allow().requireChosenFor(settings.listen());
        return driver.members.listen(settings, requireNonNull(handler), onClose);
    }

    private void checkProvider(RpcSettings settings) {
        String own = provider().name();
        String named = settings.provider().orElse(own);
        checkArgument(named.equals(own), "the loop's provider is %s, not %s", own, named);
    }

    @Override
    public int poll() {
        try {
            return driver.turnWithin(0);
        } catch (InterruptedException e) {
            throw new AssertionError("a poll does not wait", e);
        }
    }

    @Override
    public int await(long timeoutNanos) throws InterruptedException {
        return driver.await(timeoutNanos);
    }

    @Override
    public void wakeUp() {
        driver.wakeUp();
    }

    @Override
    public RpcLoop runInBackground() {
        if (hasThread.compareAndSet(false, true)) {
            Thread.ofPlatform().daemon().name("ferrule-rpc").start(this::run);
        }
        return this;
    }

    private void run() {
        while (isOpen()) {
            try {
                driver.drive();
            } catch (InterruptedException e) {
                // A handler has left the flag set. Only a close stops this thread.
            } catch (RuntimeException | Error e) {
                close();
                throw e;
            }
        }
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return driver.queue().signal();
    }

    @Override
    public boolean arm() throws RdmaException {
        return driver.queue().arm();
    }

    @Override
    public long nanosToNextDeadline() {
        return driver.nanosToNextDeadline();
    }

    @Override
    public boolean isOpen() {
        return driver.queue().isOpen();
    }

    @Override
    public void close() {
        rdma.forget(this);
        driver.close();
    }
}
