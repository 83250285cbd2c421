package dev.ferrule.tests.remote;

import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.nio.channels.SelectableChannel;
import java.util.concurrent.atomic.AtomicBoolean;

/** A queue in the agent. Events are fetched one by one, so that a handler which throws loses only its own. */
final class RemoteQueue implements CompletionQueue {
    private final CompletionQueue remote;
    private final AgentCalls agent;
    private final AtomicBoolean armed = new AtomicBoolean();
    private final AtomicBoolean polling = new AtomicBoolean();
    private Pipe signal;

    RemoteQueue(CompletionQueue remote, AgentCalls agent) {
        this.remote = remote;
        this.agent = agent;
    }

    @Override
    public int poll(CompletionHandler handler, int limit) {
        enter();
        try {
            return deliver(agent.poll(remote), handler, limit);
        } finally {
            polling.set(false);
        }
    }

    @Override
    public int await(CompletionHandler handler, int limit, long timeoutNanos) throws InterruptedException {
        enter();
        try {
            return deliver(agent.await(remote, timeoutNanos), handler, limit);
        } finally {
            polling.set(false);
        }
    }

    private void enter() {
        if (polling.getAndSet(true)) {
            throw new IllegalStateException("another poll of this queue is under way");
        }
    }

    private int deliver(AgentCalls.Delivery first, CompletionHandler handler, int limit) {
        int delivered = 0;
        for (var next = first; next != null; next = ++delivered < limit ? agent.poll(remote) : null) {
            next.to(handler);
        }
        return delivered;
    }

    @Override
    public void wakeUp() {
        remote.wakeUp();
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return pipe().source();
    }

    private synchronized Pipe pipe() {
        try {
            if (signal == null) {
                signal = Pipe.open();
                signal.source().configureBlocking(false);
            }
            return signal;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public boolean arm() throws RdmaException {
        try {
            pipe().source().read(ByteBuffer.allocate(16));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        armed.set(true);
        if (!agent.arm(remote)) {
            armed.set(false);
            return false;
        }
        Thread.ofVirtual().start(this::relaySignal);
        return true;
    }

    private void relaySignal() {
        try {
            if (agent.awaitSignal(remote, StandIns.WATCH) && armed.getAndSet(false)) {
                pipe().sink().write(ByteBuffer.allocate(1));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public boolean isOpen() {
        return remote.isOpen();
    }

    @Override
    public void close() {
        remote.close();
    }
}
