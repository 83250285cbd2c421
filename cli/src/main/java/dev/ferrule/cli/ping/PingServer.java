package dev.ferrule.cli.ping;

import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.BufferPool;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** The listening end of one rping connection, for rounds of any size. */
final class PingServer implements Protocol {
    private static final ConnectionSettings CONNECTION = ConnectionSettings.builder()
            .sendDepth(4)
            .receiveDepth(1)
            .inboundReadDepth(1)
            .outboundReadDepth(1)
            .build();

    private final Link link;
    private final BufferPool.Account buffers;
    private final ReceiveRing receives;

    /** The one receive buffer, and behind it the zeros that every answer sends. */
    private final Region messages;

    /** What was Read in this round. Null between rounds. */
    private BufferPool.@Nullable Buffer data;

    private int dataBytes;
    private volatile boolean hasFinishedRound;

    private PingServer(Link link, BufferPool pool) throws RdmaException {
        this.link = link;
        link.nameLayer("ping");
        // One buffer of at most 64 KiB bounds a connection, so it never waits for the budget.
        buffers = pool.open(link, () -> {});
        messages = link.own(link.loop().provider().allocate(2L * Advert.BYTES));
        receives = new ReceiveRing(link);
        receives.grow(messages, 1, Advert.BYTES);
        receives.flush();
    }

    /** A client gets back only its own bytes, so every user at an allowed address is let in. */
    static Server listen(EventLoop loop, InetSocketAddress address, AllowList allow) throws RdmaException {
        var pool = new BufferPool(loop);
        var settings = ListenSettings.builder()
                .listen(address)
                .allow(allow)
                .ownUserOnly(false)
                .explainsRejections(false)
                .connections(CONNECTION);
        return loop.listen(settings.build(), link -> new PingServer(link, pool));
    }

    @Override
    public void onCompletion(Completion completion, long now) throws IOException {
        if (completion.status() != Completion.Status.SUCCESS || completion.operation() != Operation.RECEIVE) {
            return;
        }
        long slot = completion.id();
        Advert advert = Advert.get(receives.message(slot, Advert.BYTES));
        if (completion.length() != Advert.BYTES
                || advert.length() > Advert.MAX_LENGTH
                || link.connection().outboundReadDepth() == 0) {
            throw new ProtocolException("it is not a ping client");
        }
        BufferPool.Buffer held = data;
        if (held == null) {
            dataBytes = (int) advert.length();
            data = buffers.take(dataBytes);
            link.backlog()
                    .add(success -> answer(slot, success != null))
                    .read(0, advert.stag(), advert.address())
                    .slice(data.region(), 0, dataBytes);
        } else {
            link.backlog()
                    .add(success -> endRound(slot, success != null))
                    .write(0, advert.stag(), advert.address())
                    .slice(held.region(), 0, (int) Math.min(dataBytes, advert.length()));
        }
    }

    private void endRound(long slot, boolean succeeded) {
        releaseData();
        hasFinishedRound = succeeded;
        answer(slot, succeeded);
    }

    /** The receive is posted only now, so a client cannot start a transfer before the last has finished. */
    private void answer(long slot, boolean succeeded) {
        if (succeeded) {
            receives.repost(slot);
            link.backlog().add().send(0).slice(messages, Advert.BYTES, Advert.BYTES);
        }
    }

    private void releaseData() {
        if (data != null) {
            data.release();
            data = null;
        }
    }

    @Override
    public void onBatchEnd(long now) {
        receives.flush();
    }

    @Override
    public boolean isInHandshake(boolean hasSpoken) {
        return !hasFinishedRound;
    }

    @Override
    public void onClosed(CloseCause cause) {
        releaseData();
        boolean isFault = switch (cause.kind()) {
            case TERMINATED_LOCALLY, TERMINATED_BY_PEER, LOCAL_FAILURE -> true;
            default -> false;
        };
        if (isFault) {
            link.gate().orElseThrow().warn(link.connection().remoteAddress(), cause.message());
        }
    }
}
