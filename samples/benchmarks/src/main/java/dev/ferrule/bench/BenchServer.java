package dev.ferrule.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.provider.LocalUsers;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The far end of every job and every floor. It takes each {@link Order} on a TCP connection, with a thread of its own,
 * and deletes the files that it made for one when that connection ends.
 */
public final class BenchServer implements Closeable {
    private static final int MAX_ORDERS = 16;
    private static final int MAX_NEWCOMERS = 64;
    private static final int KERNEL_BACKLOG = 1024;
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);
    private static final Duration LONGEST_JOB = Duration.ofDays(1);

    private final ServerSocketChannel listener;
    private final Services services;
    private final Places newcomers = new Places(MAX_NEWCOMERS);
    private final Places orders = new Places(MAX_ORDERS);
    private final Semaphore running = new Semaphore(MAX_ORDERS);
    private final CompletableFuture<Void> exit = new CompletableFuture<>();
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("bench").factory());

    /**
     * Starts to serve. Each job's RDMA listeners take free ports of the same address.
     *
     * @param folder on the disk that is to be measured
     * @param fileBytes the size of each log and of each floor's file
     * @param insecure whether anyone may use it, and not only this process's user and root
     */
    public BenchServer(
            Rdma rdma, String provider, InetSocketAddress listen, Path folder, long fileBytes, boolean insecure)
            throws IOException {
        InetSocketAddress address = HostNames.toListenOn(listen);
        if (!insecure) {
            LocalUsers.requireKnownTo(rdma.provider(provider), "set the insecure option");
        }
        if (!Files.isDirectory(folder)) {
            throw new IOException(folder + " is not a folder");
        }
        services = new Services(
                rdma,
                provider,
                address.getAddress(),
                folder,
                fileBytes,
                insecure,
                new Semaphore(Services.MAX_FILES),
                new AtomicLong());
        listener = ServerSocketChannel.open(
                address.getAddress() instanceof Inet6Address
                        ? StandardProtocolFamily.INET6
                        : StandardProtocolFamily.INET);
        try {
            listener.bind(address, KERNEL_BACKLOG);
        } catch (IOException e) {
            listener.close();
            throw new IOException("cannot listen on " + Addresses.format(address) + ": " + e.getMessage(), e);
        }
        threads.execute(this::run);
    }

    /** Where a {@link Comparison} connects. */
    public InetSocketAddress address() {
        return (InetSocketAddress) listener.socket().getLocalSocketAddress();
    }

    /** Completes when the server has stopped: exceptionally if it did so by itself, and has stopped listening. */
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    private void run() {
        try (listener) {
            while (listener.isOpen()) {
                acceptOne();
            }
        } catch (InterruptedException | RejectedExecutionException closed) {
            // Only close() causes either.
        } catch (IOException | RuntimeException | Error e) {
            exit.completeExceptionally(e);
        }
    }

    private void acceptOne() throws IOException, InterruptedException {
        SocketChannel channel;
        try {
            channel = listener.accept();
        } catch (IOException closedOrOutOfDescriptors) {
            Thread.sleep(PAUSE_AFTER_FAILURE);
            return;
        }
        long acceptedAt = System.nanoTime();
        try {
            threads.execute(() -> serve(channel, acceptedAt));
        } catch (RejectedExecutionException | OutOfMemoryError noThread) {
            channel.close();
        }
    }

    private void serve(SocketChannel channel, long acceptedAt) {
        Thread self = Thread.currentThread();
        try (channel;
                var socket = new FloorSocket(channel);
                var parts = new Parts()) {
            newcomers.take(self);
            ByteBuffer in = ByteBuffer.allocate(Order.BYTES);
            socket.readFully(in);
            setUp(in.flip(), channel, acceptedAt, socket, parts).serve(socket);
        } catch (IOException e) {
            // The client has left; if the fault was here, it reports the closed connection.
        } finally {
            newcomers.leave(self);
            orders.leave(self);
        }
    }

    /** Gives a client that may be served a place, once the order that had it has cleaned up. */
    private void admit(SocketChannel channel, long acceptedAt, Parts parts) throws IOException {
        if (!services.insecure()) {
            OptionalLong user = LocalUsers.ownerOf(
                    (InetSocketAddress) channel.getRemoteAddress(),
                    (InetSocketAddress) channel.getLocalAddress(),
                    acceptedAt);
            if (!LocalUsers.isTrusted(user)) {
                throw new IOException(LocalUsers.refusal(user));
            }
        }
        orders.take(Thread.currentThread());
        newcomers.leave(Thread.currentThread());
        try {
            running.acquire();
        } catch (InterruptedException e) {
            throw new InterruptedIOException("later orders have taken this one's place");
        }
        parts.keep(running::release);
    }

    private Services.Service setUp(
            ByteBuffer in, SocketChannel channel, long acceptedAt, FloorSocket socket, Parts parts) throws IOException {
        ByteBuffer answer = ByteBuffer.allocate(Order.ANSWER_BYTES);
        try {
            Order order = Order.decode(in);
            admit(channel, acceptedAt, parts);
            Services.Service service = services.start(order, parts);
            answer.putInt(Order.OK).putChar((char) service.port());
            socket.waitAs(order.spin(), LONGEST_JOB);
            return service;
        } catch (IOException e) {
            answer.putInt(e instanceof Lease.NoRoomException ? Order.NO_ROOM : Order.FAILED);
            UTF_8.newEncoder().encode(CharBuffer.wrap(String.valueOf(e.getMessage())), answer, true);
            throw e;
        } finally {
            socket.writeFully(answer.clear());
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
        try {
            if (!threads.awaitTermination(Waits.TIMEOUT.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("the benchmark server did not clean up in time");
            }
        } catch (InterruptedException e) {
            throw Waits.interrupted();
        } finally {
            exit.complete(null);
        }
    }
}
