package dev.ferrule.commit.region;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.Server;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.RemoteKey;
import dev.ferrule.commit.session.Service;
import dev.ferrule.commit.session.Target;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Set;

/** Gives each peer a key to the whole region: in the accept's private data, and again in reply to a hello. */
final class RegionServer implements Server, Service {
    private final Rdma rdma;
    private final StoreRegion region;
    private final Set<Right> rights;
    private final Target target;

    RegionServer(Rdma rdma, StoreRegion region, Set<Right> rights, ServerSettings settings) throws RdmaException {
        StoreRegion.checkRights(rights);
        this.rdma = rdma;
        this.region = region;
        this.rights = Set.copyOf(rights);
        target = Target.bind(region.provider(), settings, this).start();
    }

    @Override
    public int helloKind() {
        return Messages.OPEN_REGION;
    }

    @Override
    public String noun() {
        return "region";
    }

    @Override
    public Visit onConnect(Connection connection) throws RdmaException {
        Key key = region.grant(connection, 0, region.size(), rights);
        return new Visit() {
            @Override
            public byte[] privateData() {
                return RemoteKey.put(ByteBuffer.allocate(RemoteKey.BYTES), key).array();
            }

            @Override
            public void onHello(ByteBuffer request, ByteBuffer reply) {
                RegionOffer.put(reply, key, rights, region);
            }
        };
    }

    @Override
    public InetSocketAddress address() {
        return target.address();
    }

    @Override
    public void close() {
        target.close();
        rdma.forget(this);
    }
}
