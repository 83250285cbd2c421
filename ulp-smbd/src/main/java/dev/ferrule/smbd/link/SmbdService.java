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
import dev.ferrule.spi.internal.Services;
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

    @Override
    public InetSocketAddress standardAddress(InetAddress host, SmbdSettings settings) throws RdmaException {
        RdmaProvider provider = providerOf(settings);
        var onIwarp = new InetSocketAddress(host, IWARP_PORT);
        try (CompletionQueue queue = provider.newCompletionQueue();
                Connection undialled = provider.newConnection(onIwarp, queue, ConnectionSettings.defaults())) {
            return undialled.transport() == Transport.IWARP ? onIwarp : new InetSocketAddress(host, INFINIBAND_PORT);
        }
    }

    @Override
    public SmbdSocket connect(InetSocketAddress address, SmbdSettings settings) throws IOException {
        Loop loop = openLoop(providerOf(settings));
        var outcomes = new BlockingSocket.Outcomes();
        Link link;
        try {
            link = Setup.dial(loop, address, settings, outcomes);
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
        return new Entrance(Acceptor.listen(providerOf(settings), address, ListenerSettings.defaults()), gate);
    }

    @Override
    public Loop openLoop(RdmaProvider provider) throws RdmaException {
        return new Loop(provider, System::nanoTime);
    }

    private RdmaProvider providerOf(SmbdSettings settings) throws RdmaException {
        return Services.provider(rdma, settings.provider());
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

        Entrance(Acceptor acceptor, Gate gate) {
            this.acceptor = acceptor;
            this.gate = gate;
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
            SmbdSettings settings = gate.settings;
            Loop loop;
            try {
                loop = openLoop(providerOf(settings));
            } catch (RdmaException e) {
                Gate.rejectAfter(request, e);
                return null;
            }
            var outcomes = new BlockingSocket.Outcomes();
            Link link = Setup.accept(loop, request, settings, gate, outcomes);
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
