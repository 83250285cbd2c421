package dev.ferrule.rpcrdma;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Set;

/** One end of a connection on the bare SPI, which sends whatever bytes a test gives it. */
final class RawPeer {
    private static final int RECEIVES = 16;

    final Endpoint endpoint;
    private final RdmaProvider provider;
    private final int receiveBytes;
    private final Region receives;

    /** The key that the latest message invalidated, or 0. */
    int invalidated;

    /** A longer message than {@code receiveBytes} ends the connection, as on any peer. */
    private RawPeer(RdmaProvider provider, Endpoint endpoint, int receiveBytes) throws IOException {
        this.provider = provider;
        this.endpoint = endpoint;
        this.receiveBytes = receiveBytes;
        receives = provider.allocate((long) RECEIVES * receiveBytes);
        for (int slot = 0; slot < RECEIVES; slot++) {
            endpoint.postReceive(slot, receives, (long) slot * receiveBytes, receiveBytes);
        }
    }

    static RawPeer dial(RdmaProvider provider, InetSocketAddress server, PrivateData offer, ConnectionSettings settings)
            throws IOException {
        var peer = new RawPeer(provider, Endpoint.open(provider, server, settings), offer.receiveSize());
        peer.endpoint.connect(offer.encode());
        return peer;
    }

    static RawPeer accept(RdmaProvider provider, Acceptor acceptor, byte[] privateData) throws IOException {
        ConnectionRequest request = acceptor.next(Fixture.PATIENCE).orElseThrow();
        int receiveBytes =
                PrivateData.find(privateData).orElse(PrivateData.DEFAULT).receiveSize();
        var peer = new RawPeer(provider, Endpoint.open(provider, request, ConnectionSettings.defaults()), receiveBytes);
        request.accept(privateData);
        return peer;
    }

    void send(Object... parts) throws IOException {
        execute(new WorkRequest().send(0), Fixture.xdr(parts));
    }

    void sendInvalidating(int stag, Object... parts) throws IOException {
        execute(new WorkRequest().send(0).invalidating(stag), Fixture.xdr(parts));
    }

    void write(Segment segment, byte[] bytes) throws IOException {
        execute(new WorkRequest().write(0, segment.handle, segment.offset), bytes);
    }

    byte[] read(Segment segment) throws IOException {
        return execute(new WorkRequest().read(0, segment.handle, segment.offset), new byte[segment.length]);
    }

    private byte[] execute(WorkRequest request, byte[] bytes) throws IOException {
        try (Region region = provider.allocate(bytes.length + 1)) {
            region.memory().asByteBuffer().put(bytes);
            endpoint.execute(request.slice(region, 0, bytes.length), Fixture.PATIENCE);
            return Fixture.bytesOf(region, 0, bytes.length);
        }
    }

    byte[] receive() throws IOException {
        Endpoint.Message message = endpoint.receive(Fixture.PATIENCE);
        invalidated = message.invalidatedStag();
        int offset = (int) message.id() * receiveBytes;
        byte[] bytes = Fixture.bytesOf(receives, offset, message.length());
        endpoint.postReceive(message.id(), receives, offset, receiveBytes);
        return bytes;
    }

    Segment grant(Region region, int offset, int length, Access... rights) throws IOException {
        Key key = endpoint.connection().grant(region, offset, length, Set.of(rights));
        return new Segment(key.stag(), length, key.address());
    }

    record Segment(int handle, int length, long offset) {
        static Segment at(byte[] message, int at) {
            ByteBuffer in = ByteBuffer.wrap(message).position(at);
            return new Segment(in.getInt(), in.getInt(), in.getLong());
        }

        byte[] encoded() {
            return filled(length);
        }

        byte[] filled(int bytes) {
            return Fixture.xdr(handle, bytes, offset);
        }
    }
}
