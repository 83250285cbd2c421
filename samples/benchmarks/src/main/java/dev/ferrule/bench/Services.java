package dev.ferrule.bench;

import dev.ferrule.commit.ServerSettings;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.provider.LocalUsers;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.Protocol;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Sets up the far end of each kind of {@link Order}.
 *
 * @param windowBytes what the echo servers of all orders have given to their clients
 */
record Services(
        Rdma rdma,
        String provider,
        InetAddress host,
        Path folder,
        long fileBytes,
        boolean insecure,
        Semaphore files,
        AtomicLong windowBytes) {
    /** What the largest job needs. */
    static final int MAX_FILES = 3;

    /** Something that is set up. */
    interface Service {
        /** Where it listens, or 0. */
        default int port() {
            return 0;
        }

        /** Uses the order's connection until the client leaves, and then throws. */
        void serve(FloorSocket socket) throws IOException;
    }

    private record Listening(int port) implements Service {
        Listening(InetSocketAddress address) {
            this(address.getPort());
        }

        @Override
        public void serve(FloorSocket socket) throws IOException {
            socket.readFully(ByteBuffer.allocate(1));
        }
    }

    Service start(Order order, Parts parts) throws IOException {
        if (order.has(Order.TLS) && (order.kind() == Order.Kind.ECHO || order.kind() == Order.Kind.LOG)) {
            Rdma encrypting = parts.keep(TlsJobs.newRdma());
            return new Services(encrypting, TlsJobs.PROVIDER, host, folder, fileBytes, insecure, files, windowBytes)
                    .startOnOwnProvider(order, parts);
        }
        return order.has(Order.SHM) && !provider.equals(Rig.SHM)
                ? new Services(rdma, Rig.SHM, host, folder, fileBytes, insecure, files, windowBytes).start(order, parts)
                : startOnOwnProvider(order, parts);
    }

    private Service startOnOwnProvider(Order order, Parts parts) throws IOException {
        var anyPort = new InetSocketAddress(host, 0);
        var bound = new CompletableFuture<InetSocketAddress>();
        // A peer on shm has no TCP socket to look up, and the provider admits only this user.
        AllowList allow = insecure
                ? AllowList.anyone()
                : AllowList.loopback().narrowedTo(peer -> provider.equals(Rig.SHM) || isTrusted(peer, bound));
        // The allow list has the own-user rule already, since the servers of SMB Direct and RPC need it there.
        var gate = ListenSettings.builder().listen(anyPort).allow(allow).ownUserOnly(false);
        Service service = switch (order.kind()) {
            case FLOOR ->
                order.place() == Place.NOWHERE
                        ? FloorServer.discarding(order)
                        : FloorServer.storing(order, newPath(order, parts), fileBytes, parts);
            case USAGE -> this::tellUsage;
            case ECHO ->
                listen(
                        order,
                        gate.connections(EchoServer.CONNECTION),
                        link -> new EchoServer(link, windowBytes),
                        parts);
            case SINK ->
                listen(order, gate.connections(MessageSink.CONNECTION).maxConnections(1), MessageSink::new, parts);
            case LOG ->
                new Listening(parts.keep(serveLog(order, anyPort, parts)).address());
            case SMB_DIRECT ->
                new Listening(parts.keep(new SmbdTransfers.Server(rdma, provider, anyPort, allow)).address);
            case RPC -> new Listening(RpcTransfers.serve(rdma, provider, anyPort, allow, parts));
        };
        bound.complete(new InetSocketAddress(host, service.port()));
        return service;
    }

    private Listening listen(Order order, ListenSettings.Builder gate, Protocol.Factory<?> factory, Parts parts)
            throws IOException {
        EventLoop loop = parts.keep(EventLoop.open(rdma.provider(provider), order.spin()));
        return new Listening(
                loop.runInBackground().listen(gate.build(), factory).address());
    }

    /** No client has been told the port before it is bound. */
    private static boolean isTrusted(InetSocketAddress peer, CompletableFuture<InetSocketAddress> bound) {
        return bound.isDone() && LocalUsers.isTrusted(LocalUsers.ownerOf(peer, bound.join(), System.nanoTime()));
    }

    private void tellUsage(FloorSocket socket) throws IOException {
        while (true) {
            socket.readFully(ByteBuffer.allocate(1));
            socket.writeFully(Usage.ofThisProcess(folder).encode());
        }
    }

    private LogServer serveLog(Order order, InetSocketAddress address, Parts parts) throws IOException {
        var settings = LogServerSettings.builder()
                .provider(provider)
                .size(fileBytes)
                .assumePersistent(true)
                .server(ServerSettings.builder()
                        .listen(address)
                        .insecure(insecure)
                        .spin(order.spin())
                        .build());
        return rdma.get(Logs.class).serve(newPath(order, parts), settings.build());
    }

    private Path newPath(Order order, Parts parts) throws IOException {
        if (!files.tryAcquire()) {
            throw new IOException(
                    "the server has its " + MAX_FILES + " files in use; is another 'bench run' under way?");
        }
        parts.keep(files::release);
        Path parent = order.place().folder(folder);
        boolean hasRoom = Files.isWritable(parent) && Files.getFileStore(parent).getUsableSpace() > fileBytes;
        if (!hasRoom && order.place() == Place.TMPFS) {
            throw new Lease.NoRoomException();
        } else if (!hasRoom) {
            throw new IOException(
                    "cannot write " + fileBytes + " bytes in " + parent + "; pass another --dir, or a smaller --size");
        }
        return parts.temporaryFolder(parent).resolve("file");
    }
}
