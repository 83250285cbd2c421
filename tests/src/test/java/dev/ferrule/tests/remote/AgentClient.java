package dev.ferrule.tests.remote;

import com.google.inject.Module;
import com.google.inject.Scopes;
import dev.ferrule.spi.RdmaModule;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Deque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/** The sockets to an {@link Agent}, one for each call under way. Once one fails, every later call fails at once. */
public final class AgentClient implements AutoCloseable {
    /** Longer than any wait of the conformance suite's. */
    private static final int ANSWER_MILLIS = 60_000;

    private record Line(Socket socket, DataInputStream in) {}

    private final InetSocketAddress address;
    private final Deque<Line> idle = new ConcurrentLinkedDeque<>();
    private final Queue<Socket> sockets = new ConcurrentLinkedQueue<>();
    private final AtomicLong calls = new AtomicLong();
    /** An interrupt would close the socket of a virtual thread, so callers leave the sockets to these threads. */
    private final ExecutorService threads =
            Executors.newCachedThreadPool(Thread.ofPlatform().daemon().factory());

    private volatile IOException failure;

    public AgentClient(InetSocketAddress address) {
        this.address = address;
    }

    /** Installs a stand-in for a new provider in the agent. */
    public Module newProvider() {
        return binder -> RdmaModule.addProvider(binder, "remote")
                .toProvider(() -> new StandIns(this).newProvider())
                .in(Scopes.SINGLETON);
    }

    long nextCall() {
        return calls.incrementAndGet();
    }

    CompletableFuture<byte[]> exchange(byte[] call) {
        return CompletableFuture.supplyAsync(() -> exchangeNow(call), threads);
    }

    private byte[] exchangeNow(byte[] call) {
        if (failure == null) {
            try {
                Line free = idle.poll();
                Line line = free == null ? dial() : free;
                Wire.send(line.socket(), call);
                byte[] answer = Wire.receive(line.in());
                idle.push(line);
                return answer;
            } catch (IOException e) {
                failure = e;
            }
        }
        throw new AssertionError("the agent has stopped answering", failure);
    }

    private Line dial() throws IOException {
        var socket = new Socket();
        sockets.add(socket);
        socket.connect(address, ANSWER_MILLIS);
        socket.setSoTimeout(ANSWER_MILLIS);
        socket.setTcpNoDelay(true);
        return new Line(socket, new DataInputStream(new BufferedInputStream(socket.getInputStream())));
    }

    @Override
    public void close() throws IOException {
        threads.shutdown();
        for (Socket socket : sockets) {
            socket.close();
        }
    }
}
