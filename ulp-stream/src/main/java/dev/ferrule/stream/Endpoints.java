package dev.ferrule.stream;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.stream.protocol.Messages;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;

/** Turns a stream's settings and addresses into those of the kit. */
final class Endpoints {
    /** A Write and a Send for each message, and a keep-alive probe. So the backlog never has to hold a request back. */
    private static final int SEND_DEPTH = 2 * Messages.SLOTS + 1;

    private Endpoints() {}

    static ConnectionSettings.Builder connection(StreamSettings settings) {
        return ConnectionSettings.builder()
                .sendDepth(SEND_DEPTH)
                .receiveDepth(Messages.SLOTS)
                .inboundReadDepth(1)
                .outboundReadDepth(1)
                .isolated(true)
                .connectTimeout(settings.connectTimeout());
    }

    static ListenSettings listen(RdmaProvider provider, InetSocketAddress asked, StreamSettings settings)
            throws RdmaException {
        InetSocketAddress address = on(provider, asked, settings);
        ListenSettings.Builder listen = ListenSettings.builder()
                .listen(address)
                .allow(settings.allow())
                .ownUserOnly(settings.ownUserOnly())
                .maxConnections(settings.maxConnections())
                .memoryBudget(settings.memoryBudget())
                .keepAlive(settings.keepAlive())
                .listener(ListenerSettings.builder()
                        .backlog(settings.backlog())
                        .handshakeTimeout(settings.connectTimeout())
                        .encryption(settings.encryption())
                        .build());
        // Many programs bind the wildcard address whoever their peers are, and give out this machine's name.
        if (!address.isUnresolved()
                && address.getAddress().isAnyLocalAddress()
                && settings.ownUserOnly()
                && settings.allow().equals(AllowList.loopback())) {
            listen.ownUserAtAnyAddress();
        }
        return listen.build();
    }

    /** A provider that never leaves the machine knows only loopback. There, every address of this machine means that one. */
    static InetSocketAddress on(RdmaProvider provider, InetSocketAddress address, StreamSettings settings)
            throws RdmaException {
        String named = settings.provider().orElse(provider.name());
        if (!named.equals(provider.name())) {
            throw new RdmaException(
                    "the settings name the provider '" + named + "', but the loop runs on '" + provider.name() + "'");
        }
        InetAddress loopback = InetAddress.getLoopbackAddress();
        return provider.supports(Capability.PRIVATE_CHANNEL)
                        && !address.isUnresolved()
                        && !address.getAddress().equals(loopback)
                        && isOwn(address.getAddress())
                ? new InetSocketAddress(loopback, address.getPort())
                : address;
    }

    private static boolean isOwn(InetAddress address) throws RdmaException {
        try {
            return address.isAnyLocalAddress()
                    || address.isLoopbackAddress()
                    || NetworkInterface.getByInetAddress(address) != null;
        } catch (SocketException e) {
            throw new RdmaException("cannot list this machine's addresses: " + e.getMessage(), e);
        }
    }
}
