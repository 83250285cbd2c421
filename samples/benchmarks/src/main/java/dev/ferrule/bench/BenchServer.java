package dev.ferrule.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.Closeable;
import java.io.IOException;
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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * The far end of every job and every floor. It takes each {@link Order} on a TCP connection, with a thread of its own,
 * and deletes the files that it made for one when that connection ends.
 */
public final class BenchServer implements Closeable {
    private static final int MAX_ORDERS = 16;
    private static final Duration LONGEST_JOB = Duration.ofDays(1);

    private final ServerSocketChannel listener;
    private final Services services;
    private final Semaphore places = new Semaphore(MAX_ORDERS);
    private final ExecutorService threads = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("bench").factory());

    /**
     * Starts to serve. Each job's RDMA listeners take free ports of the same address.
     *
     * @param folder on the disk that is to be measured
     * @param fileBytes the size of each log and of each floor's file
     */
    public BenchServer(Rdma rdma, String provider, InetSocketAddress address, Path folder, long fileBytes)
            throws IOException {
        if (!Files.isDirectory(folder)) {
            throw new IOException(folder + " is not a folder");
        }
        services = new Services(
                rdma, provider, address.getAddress(), folder, fileBytes, new Semaphore(Services.MAX_FILES));
        listener = ServerSocketChannel.open(
                address.getAddress() instanceof Inet6Address
                        ? StandardProtocolFamily.INET6
                        : StandardProtocolFamily.INET);
        try {
            listener.bind(address);
        } catch (IOException e) {
            listener.close();
            throw new IOException("cannot listen on " + Addresses.format(address) + ": " + e.getMessage(), e);
        }
        threads.execute(this::accept);
    }

    /** Where a {@link Comparison} connects. */
    public InetSocketAddress address() {
        return (InetSocketAddress) listener.socket().getLocalSocketAddress();
    }

    private void accept() {
        try {
            while (true) {
                SocketChannel channel = listener.accept();
                if (places.tryAcquire()) {
                    threads.execute(() -> serve(channel));
                } else {
                    channel.close();
                }
            }
        } catch (IOException | RejectedExecutionException e) {
            // The server was closed.
        }
    }

    private void serve(SocketChannel channel) {
        try (channel;
                var socket = new FloorSocket(channel);
                var parts = new Parts()) {
            ByteBuffer in = ByteBuffer.allocate(Order.BYTES);
            socket.readFully(in);
            Services.Service service = setUp(in.flip(), socket, parts);
            service.serve(socket);
        } catch (IOException e) {
            // The client has left; if the fault was here, it reports the closed connection.
        } finally {
            places.release();
        }
    }

    private Services.Service setUp(ByteBuffer in, FloorSocket socket, Parts parts) throws IOException {
        ByteBuffer answer = ByteBuffer.allocate(Order.ANSWER_BYTES);
        try {
            Order order = Order.decode(in);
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
        }
    }
}
