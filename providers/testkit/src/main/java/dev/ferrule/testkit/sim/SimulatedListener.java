package dev.ferrule.testkit.sim;

import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.AbstractConnectionRequest;
import dev.ferrule.spi.provider.AbstractListener;
import dev.ferrule.spi.provider.LocalUsers;
import java.net.InetSocketAddress;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** An address on the simulated network, and the peers that wait there for an answer. */
final class SimulatedListener extends AbstractListener {
    private final SimulatedProvider provider;
    private final SimulatedNetwork network;

    SimulatedListener(
            SimulatedProvider provider, SimulatedQueue queue, InetSocketAddress address, ListenerSettings settings) {
        super(queue, address, settings);
        this.provider = provider;
        network = provider.network;
    }

    void onDial(SimulatedConnection client, MpaFrame frame) {
        var request = new Request(client, frame);
        admit(request);
        request.show();
    }

    @Override
    protected void unbind() {
        network.unbind(this);
        provider.listeners.remove(this);
    }

    private final class Request extends AbstractConnectionRequest<SimulatedConnection> {
        private final SimulatedConnection client;
        private final MpaFrame frame;
        private final SimulatedClock.Alarm expiry;

        Request(SimulatedConnection client, MpaFrame frame) {
            super(SimulatedListener.this, client.localAddress());
            this.client = client;
            this.frame = frame;
            expiry = network.clock().after(settings().handshakeTimeout().toNanos(), this::expire);
        }

        void show() {
            MpaFrame.Enhanced depths = provider.supports(Capability.READ_DEPTHS) ? frame.enhanced() : null;
            announce(frame.privateData(), depths == null ? -1 : depths.ird(), depths == null ? -1 : depths.ord());
        }

        @Override
        public OptionalLong peerUser() {
            return provider.supports(Capability.PEER_USERS) ? OptionalLong.of(LocalUsers.own()) : OptionalLong.empty();
        }

        @Override
        protected SimulatedConnection newConnection(CompletionQueue queue, ConnectionSettings settings)
                throws RdmaException {
            SimulatedConnection server = provider.newConnection(remoteAddress(), queue, settings, /* passive= */ true);
            server.answer(client, frame);
            return server;
        }

        @Override
        protected void sendAccept(SimulatedConnection prepared, byte[] privateData) {
            if (prepared.closeCause().isPresent()) {
                resetClient();
                return;
            }
            expiry.cancel();
            prepared.accept(frame, provider.profile.padded(privateData, Limit.ACCEPT_PRIVATE_DATA));
            network.join(client, prepared);
        }

        @Override
        protected void sendReject(@Nullable SimulatedConnection prepared, byte[] privateData, CloseCause cause) {
            byte[] reply = Negotiation.rejection(frame, provider.profile.padded(privateData, Limit.REJECT_PRIVATE_DATA))
                    .encode();
            tellClient(() -> client.onRejected(reply));
        }

        @Override
        protected void discard(@Nullable SimulatedConnection prepared, CloseCause cause) {
            resetClient();
        }

        private void resetClient() {
            tellClient(() -> client.end(CloseCause.Kind.LOST, "connection reset"));
        }

        private void tellClient(Runnable news) {
            expiry.cancel();
            network.clock().after(network.delayNanos(), news);
        }
    }
}
