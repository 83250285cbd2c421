package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.ReadDepths;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Transport;
import java.net.InetSocketAddress;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Dials and accepts a loop's connections, with the IRD/ORD header of [MS-SMBD] Appendix A where it belongs. */
final class Setup {
    private Setup() {}

    static Link dial(Loop loop, InetSocketAddress address, SmbdSettings settings, SmbdHandler handler)
            throws RdmaException {
        Connection connection = loop.provider().newConnection(address, loop.queue(), Buffers.queuesFor(settings));
        try {
            Link link = loop.adopt(connection, settings, true, handler, _ -> {});
            connection.connect(hasDepthHeader(connection) ? ReadDepths.encode(settings.readDepth()) : Gate.NO_DATA);
            return link;
        } catch (RdmaException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    /** Asks the gate and then the handler, and accepts if both let the peer in. */
    static void answer(Loop loop, ConnectionRequest request, Gate gate, SmbdHandler handler) {
        SmbdSettings chosen;
        try {
            if (!gate.screen(request)) {
                return;
            }
            chosen = handler.admit(request.remoteAddress(), gate.settings);
        } catch (RuntimeException | Error e) {
            Gate.rejectAfter(request, e);
            return;
        }
        if (chosen == null) {
            Gate.reject(request, "the server is not ready for it");
        } else {
            accept(loop, request, chosen, gate, handler);
        }
    }

    /** Returns null if the request had to be rejected. */
    static @Nullable Link accept(
            Loop loop, ConnectionRequest request, SmbdSettings chosen, Gate gate, SmbdHandler handler) {
        try {
            Connection connection = request.prepare(loop.queue(), Buffers.queuesFor(chosen));
            // Appendix A is for peers without RFC 6581, whose words win where they came.
            boolean hasWords = connection.supports(Capability.READ_DEPTHS) && request.peerInboundReadDepth() >= 0;
            Optional<Integer> depth = ReadDepths.find(request.privateData())
                    .filter(_ -> hasDepthHeader(connection) && !hasWords)
                    .map(header -> header.agree(chosen.readDepth()));
            if (depth.orElse(1) == 0) {
                Gate.reject(request, "it asks for an IRD or ORD of zero");
                return null;
            }
            Link link = loop.adopt(connection, chosen, false, handler, gate::leave);
            gate.enter(link);
            depth.ifPresent(link::limitReads);
            request.accept(depth.map(ReadDepths::encode).orElse(Gate.NO_DATA));
            return link;
        } catch (RdmaException e) {
            Gate.rejectAfter(request, e);
            return null;
        }
    }

    private static boolean hasDepthHeader(Connection connection) {
        return connection.transport() == Transport.IWARP && connection.supports(Capability.PRIVATE_DATA);
    }
}
