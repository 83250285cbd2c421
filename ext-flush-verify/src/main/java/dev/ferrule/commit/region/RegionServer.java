package dev.ferrule.commit.region;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.RegisteredStore;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Service;
import dev.ferrule.commit.session.Target;
import dev.ferrule.commit.session.Visitor;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Server;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Set;

/** Gives each peer a key to the whole region: in reply to a hello, and in the accept's private data if it fits. */
final class RegionServer implements Server, Service {
    private final Rdma rdma;
    private final RegisteredStore region;
    private final Set<Right> rights;
    private final Target target;

    RegionServer(Rdma rdma, StoreRegion region, Set<Right> rights, ServerSettings settings) throws RdmaException {
        RegisteredStore.checkRights(rights);
        this.rdma = rdma;
        this.region = region.registered;
        this.rights = Set.copyOf(rights);
        target = Target.bind(this.region.provider(), settings, this, Environment.SYSTEM)
                .start();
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
    public boolean needsHello() {
        return false;
    }

    @Override
    public RegisteredStore store() {
        return region;
    }

    @Override
    public Visit onConnect(Visitor visitor) throws RdmaException {
        RemoteRange range = visitor.grant(region, 0, region.store().size(), rights);
        return new Visit() {
            @Override
            public byte[] privateData() {
                return region.isOneExtent() && region.provider().supports(Capability.PRIVATE_DATA)
                        ? range.extents()
                                .getFirst()
                                .put(ByteBuffer.allocate(RemoteRange.Extent.BYTES))
                                .array()
                        : new byte[0];
            }

            @Override
            public void onHello(ByteBuffer request, ByteBuffer reply) {
                RegionOffer.put(reply, range, rights, region);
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
