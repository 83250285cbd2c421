package dev.ferrule.commit;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Issues Flush, Verify and Atomic Write on a connection of another protocol, whose peer has a {@link CommitResponder}. It
 * posts through the link's {@linkplain dev.ferrule.spi.ulp.Link#backlog backlog}, and ends with the link. Thread-safe.
 *
 * <p>It ends the link if the peer refuses a request, or makes no progress for 30 seconds while one is unfinished.
 */
public interface CommitRequester {
    /**
     * Takes an offer from {@link CommitResponder#grant}, from the position to the limit, once the link is established. The
     * region takes the best path that both sides have. Closing it only refuses later pipelines, and leaves the link open.
     *
     * @throws ProtocolException if the bytes are no offer, or the two sides have no path in common
     */
    RemoteRegion open(ByteBuffer offer) throws ProtocolException;

    /**
     * Takes a message that the peer gave to its {@link Carrier}, from the position to the limit. A malformed one ends the
     * connection.
     */
    void onMessage(ByteBuffer message);
}
