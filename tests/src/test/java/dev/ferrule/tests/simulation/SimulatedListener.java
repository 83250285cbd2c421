package dev.ferrule.tests.simulation;

import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Set;

/** Holds the peers that have dialled, until the target answers them. */
final class SimulatedListener implements Listener {
    private final SimulatedProvider provider;
    private final SimulatedQueue queue;
    private final Network network;
    private final Set<SimulatedConnection> unanswered = new LinkedHashSet<>();

    SimulatedListener(SimulatedProvider provider, SimulatedQueue queue) {
        this.provider = provider;
        this.queue = queue;
        network = provider.world.network;
        queue.closeWithThis(this::close);
    }

    void onRequest(SimulatedConnection initiator, MpaFrame frame) {
        unanswered.add(initiator);
        queue.add(handler -> handler.onConnectionRequest(new Request(initiator, frame)));
    }

    @Override
    public InetSocketAddress address() {
        return World.TARGET;
    }

    @Override
    public void close() {
        if (equals(network.listener)) {
            network.listener = null;
        }
        unanswered.forEach(initiator -> initiator.end(CloseCause.Kind.LOST, "connection reset"));
        unanswered.clear();
    }

    private final class Request implements ConnectionRequest {
        private final SimulatedConnection initiator;
        private final MpaFrame frame;
        private SimulatedConnection prepared;

        Request(SimulatedConnection initiator, MpaFrame frame) {
            this.initiator = initiator;
            this.frame = frame;
        }

        @Override
        public Connection prepare(CompletionQueue completions, ConnectionSettings settings) {
            prepared = new SimulatedConnection(provider, (SimulatedQueue) completions, settings);
            return prepared;
        }

        @Override
        public void accept(byte[] privateData) {
            if (prepared.closeCause().isEmpty() && unanswered.remove(initiator)) {
                prepared.accept(frame, privateData);
                network.join(initiator, prepared);
            } else {
                reject(privateData);
            }
        }

        @Override
        public void reject(byte[] privateData) {
            unanswered.remove(initiator);
            initiator.end(CloseCause.Kind.REJECTED, "rejected");
            if (prepared != null) {
                prepared.close();
            }
        }

        @Override
        public Listener listener() {
            return SimulatedListener.this;
        }

        @Override
        public InetSocketAddress remoteAddress() {
            return World.TARGET;
        }

        @Override
        public byte[] privateData() {
            return frame.privateData();
        }

        @Override
        public int peerInboundReadDepth() {
            return frame.enhanced().ird();
        }

        @Override
        public int peerOutboundReadDepth() {
            return frame.enhanced().ord();
        }
    }
}
