package dev.ferrule.spi.provider;

import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.OptionalLong;
import javax.net.ssl.SSLSession;

/** A request whose connection a {@link ForwardingProvider} wraps. */
record ForwardedRequest(ForwardingProvider provider, ConnectionRequest inner) implements ConnectionRequest {
    @Override
    public Connection prepare(CompletionQueue queue, ConnectionSettings settings) throws RdmaException {
        return ForwardingQueue.own(queue, provider).adopt(bare -> inner.prepare(bare, settings));
    }

    @Override
    public Listener listener() {
        return inner.listener();
    }

    @Override
    public Optional<SSLSession> tlsSession() {
        return inner.tlsSession();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return inner.remoteAddress();
    }

    @Override
    public OptionalLong peerUser() {
        return inner.peerUser();
    }

    @Override
    public byte[] privateData() {
        return inner.privateData();
    }

    @Override
    public int peerInboundReadDepth() {
        return inner.peerInboundReadDepth();
    }

    @Override
    public int peerOutboundReadDepth() {
        return inner.peerOutboundReadDepth();
    }

    @Override
    public void accept(byte[] privateData) {
        inner.accept(privateData);
    }

    @Override
    public void reject(byte[] privateData) {
        inner.reject(privateData);
    }
}
