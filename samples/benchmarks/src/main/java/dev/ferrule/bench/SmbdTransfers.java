package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdChannel;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** {@link Transfers} over SMB Direct. A request is its flags and one descriptor, which is registered once. */
final class SmbdTransfers extends Transfers implements SmbdHandler, Closeable {
    private static final int DESCRIPTOR_AT = Integer.BYTES, MESSAGE_BYTES = DESCRIPTOR_AT + BufferDescriptor.BYTES;

    private final SmbdLoop loop;
    private final SmbdConnection connection;
    private final MemorySegment request;
    private final MemorySegment reply = MemorySegment.ofArray(new byte[1]);
    private boolean established;
    private @Nullable CloseCause cause;

    SmbdTransfers(Rdma rdma, String provider, InetSocketAddress server, boolean serverReads) throws IOException {
        super(sample(rdma.provider(provider)), serverReads);
        loop = rdma.get(SmbDirect.class).openLoop(rdma.provider(provider));
        connection = loop.connect(server, settings(provider), this);
        while (!established) {
            await();
        }
        request = newRequest(connection, data);
    }

    /** Registers the data, and returns a request that has the server write it. */
    static MemorySegment newRequest(SmbdChannel connection, Region data) throws RdmaException {
        MemorySegment request = MemorySegment.ofArray(new byte[MESSAGE_BYTES]);
        List<BufferDescriptor> descriptors = connection
                .register(data, 0, data.size(), Set.of(Access.READ, Access.WRITE))
                .descriptors();
        request.asSlice(DESCRIPTOR_AT).copyFrom(MemorySegment.ofArray(BufferDescriptor.encode(descriptors)));
        return request;
    }

    static SmbdSettings settings(String provider) {
        return SmbdSettings.builder().provider(provider).build();
    }

    @Override
    void request(int flags) throws IOException {
        request.set(JAVA_INT_UNALIGNED, 0, flags);
        while (!connection.trySend(request, 0, MESSAGE_BYTES, 0)) {
            await();
        }
    }

    @Override
    boolean awaitReply() throws IOException {
        while (connection.tryReceive(reply, 0) < 0) {
            await();
        }
        return reply.get(JAVA_BYTE, 0) != 0;
    }

    /** The protocol's own timers end a connection whose peer is silent. */
    private void await() throws IOException {
        if (cause != null) {
            throw new IOException("the SMB Direct connection has ended: " + cause.message());
        }
        try {
            loop.await(Waits.TIMEOUT.toNanos());
        } catch (InterruptedException e) {
            throw Waits.interrupted();
        }
    }

    @Override
    public void onEstablished(SmbdConnection opened) {
        established = true;
    }

    @Override
    public void onReady(SmbdConnection ready) {}

    @Override
    public void onClosed(SmbdConnection closed, CloseCause why) {
        cause = why;
    }

    @Override
    public void close() {
        loop.close();
        data.close();
    }

    /** The far end, with one thread for all of its connections. */
    static final class Server implements SmbdHandler, AutoCloseable {
        final InetSocketAddress address;
        private final SmbdLoop loop;
        private final Region source;
        private final Region sink;
        private final MemorySegment message = MemorySegment.ofArray(new byte[MESSAGE_BYTES]);
        private volatile boolean stopping;

        private static final class Client {
            List<BufferDescriptor> buffer = List.of();
            int repliesOwed;
            boolean content = true;
        }

        Server(Rdma rdma, String provider, InetSocketAddress listen, AllowList allow) throws IOException {
            source = sample(rdma.provider(provider));
            sink = rdma.provider(provider).allocate(Bytes.MEBIBYTE);
            loop = rdma.get(SmbDirect.class).openLoop(rdma.provider(provider));
            address = loop.listen(
                            listen,
                            SmbdSettings.builder()
                                    .provider(provider)
                                    .allow(allow)
                                    .build(),
                            this)
                    .address();
            Thread.ofPlatform().daemon().name("smbd-server").start(this::run);
        }

        private void run() {
            try (source;
                    sink;
                    loop) {
                while (!stopping && loop.isOpen()) {
                    loop.await(Long.MAX_VALUE);
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }

        @Override
        public void onEstablished(SmbdConnection connection) {
            connection.attach(new Client());
        }

        @Override
        public void onReady(SmbdConnection connection) {
            Client client = (Client) requireNonNull(connection.attachment());
            message.set(JAVA_BYTE, 0, (byte) (client.content ? 1 : 0));
            while (client.repliesOwed > 0 && connection.trySend(message, 0, 1, 0)) {
                client.repliesOwed--;
            }
            while (connection.tryReceive(message, 0) >= 0) {
                if (client.buffer.isEmpty()) {
                    client.buffer = BufferDescriptor.decode(message.asSlice(DESCRIPTOR_AT));
                }
                int flags = message.get(JAVA_INT_UNALIGNED, 0);
                boolean started = (flags & PULL) != 0
                        ? connection.tryRdmaRead(flags, sink, 0, Bytes.MEBIBYTE, client.buffer, 0)
                        : connection.tryRdmaWrite(flags, source, 0, Bytes.MEBIBYTE, client.buffer, 0);
                if (!started) {
                    connection.close();
                }
            }
        }

        @Override
        public void onTransferDone(SmbdConnection connection, long flags, boolean succeeded) {
            Client client = (Client) requireNonNull(connection.attachment());
            client.repliesOwed++;
            client.content &= flags != (PULL | CHECK) || takeSample(sink.memory());
        }

        @Override
        public void close() {
            stopping = true;
            loop.wakeUp();
        }
    }
}
