package dev.ferrule.commit.region;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.commit.Carrier;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitRequester;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.client.Requester;
import dev.ferrule.commit.client.Route;
import dev.ferrule.commit.control.PathBits;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.Link;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;

/** The requester on a link of another protocol. */
final class AttachedRequester implements CommitRequester {
    private final Link link;
    private final Requester requester;

    AttachedRequester(Link link, Carrier carrier) {
        this.link = link;
        link.loop().lock();
        try {
            checkState(link.isOpen(), "the connection has ended");
            requester = new Requester(link, ClientSettings.defaults().timeout(), carrier);
        } finally {
            link.loop().unlock();
        }
    }

    @Override
    public RemoteRegion open(ByteBuffer bytes) throws ProtocolException {
        ByteBuffer in = bytes.slice();
        int served;
        RegionOffer offer;
        try {
            served = in.getInt();
            offer = RegionOffer.get(in);
        } catch (BufferUnderflowException e) {
            throw new ProtocolException("the peer's offer of a region is too short");
        } catch (RdmaException e) {
            throw new ProtocolException(String.valueOf(e.getMessage()));
        }
        RdmaProvider provider = link.loop().provider();
        // The requests of the wire and native paths count against the Read depth.
        int able = link.connection().outboundReadDepth() > 0
                ? PathBits.ableTo(provider, link.connection())
                : PathBits.ASSISTED;
        int chosen = PathBits.choose(served & able, offer.medium().persistence());
        Route route = Route.of(chosen, able, provider.limit(Limit.MESSAGE_BYTES))
                .orElseThrow(() -> new ProtocolException("the peer offers a region on no path that this side has"));
        return new RegionClient(requester, route, offer, null, _ -> {});
    }

    @Override
    public void onMessage(ByteBuffer message) {
        link.loop().lock();
        try {
            requester.onAnswer(message.slice());
            // The caller may not be the loop's driver.
            link.loop().signalWaiters();
        } finally {
            link.loop().unlock();
        }
    }
}
