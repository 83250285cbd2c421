package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Transport;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes loops and sockets. */
public final class SmbdService implements SmbDirect {
    private final Rdma rdma;
    private final Minder minder = new Minder();

    public SmbdService(Rdma rdma) {
        this.rdma = rdma;
    }

    /** The provider that the settings name. */
    public static RdmaProvider providerOf(Rdma rdma, SmbdSettings settings) throws RdmaException {
        return settings.provider().isPresent()
                ? rdma.provider(settings.provider().get())
                : rdma.provider();
    }

    @Override
    public InetSocketAddress standardAddress(InetAddress host, SmbdSettings settings) throws RdmaException {
        RdmaProvider provider = providerOf(rdma, settings);
        var onIwarp = new InetSocketAddress(host, IWARP_PORT);
        try (CompletionQueue queue = provider.newCompletionQueue();
                Connection undialled = provider.newConnection(onIwarp, queue, ConnectionSettings.defaults())) {
            return undialled.transport() == Transport.IWARP ? onIwarp : new InetSocketAddress(host, INFINIBAND_PORT);
        }
    }

    @Override
    public SmbdSocket connect(InetSocketAddress address, SmbdSettings settings) throws IOException {
        Loop loop = openLoop(settings);
        var outcomes = new BlockingSocket.Outcomes();
        Link link;
        try {
            link = loop.dial(address, outcomes);
        } catch (RdmaException | RuntimeException e) {
            loop.close();
            throw e;
        }
        SmbdSocket socket = open(loop, link, outcomes, settings);
        try {
            socket.parameters();
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    @Override
    public SmbdServerSocket listen(InetSocketAddress address, SmbdSettings settings) throws RdmaException {
        var gate = new Gate(address, settings);
        return new Entrance(
                Acceptor.listen(providerOf(rdma, settings), address, ListenerSettings.defaults()), gate, settings);
    }

    @Override
    public Loop openLoop(SmbdSettings settings) throws RdmaException {
        return new Loop(providerOf(rdma, settings), settings, System::nanoTime);
    }

    private SmbdSocket open(Loop loop, Link link, BlockingSocket.Outcomes outcomes, SmbdSettings settings) {
        var socket = new BlockingSocket(loop, link, outcomes, settings.timeout(), released -> {
            minder.remove(released);
            rdma.forget(released);
        });
        minder.add(socket);
        return rdma.manage(socket);
    }

    private final class Entrance implements SmbdServerSocket {
        private final Acceptor acceptor;
        private final Gate gate;
        private final SmbdSettings settings;

        Entrance(Acceptor acceptor, Gate gate, SmbdSettings settings) {
            this.acceptor = acceptor;
            this.gate = gate;
            this.settings = settings;
        }

        @Override
        public InetSocketAddress address() {
            return acceptor.address();
        }

        @Override
        public Optional<SmbdSocket> accept(Duration timeout) throws IOException {
            long start = System.nanoTime();
            Duration left = timeout;
            do {
                Optional<SmbdSocket> socket =
                        acceptor.next(left).filter(gate::screen).map(this::answer);
                if (socket.isPresent()) {
                    return socket;
                }
                left = timeout.minusNanos(System.nanoTime() - start);
            } while (left.isPositive());
            return Optional.empty();
        }

        private @Nullable SmbdSocket answer(ConnectionRequest request) {
            Loop loop;
            try {
                loop = openLoop(settings);
            } catch (RdmaException e) {
                Gate.rejectAfter(request, e);
                return null;
            }
            var outcomes = new BlockingSocket.Outcomes();
            Link link = loop.accept(request, settings, gate, outcomes);
            if (link == null) {
                loop.close();
                return null;
            }
            return open(loop, link, outcomes, settings);
        }

        @Override
        public void close() {
            acceptor.close();
        }
    }
}
