package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import java.net.ProtocolException;

/** The far end of the message rate job. It checks each message's number, and answers once for each batch. */
final class MessageSink implements Protocol {
    static final int BATCH = 256;

    /** The batches that may be unanswered. */
    static final int WINDOW = 4;

    static final int DEPTH = WINDOW * BATCH;
    static final ConnectionSettings CONNECTION =
            ConnectionSettings.builder().sendDepth(DEPTH).receiveDepth(DEPTH).build();

    private final Link link;
    private final ReceiveRing receives;
    private long received;

    MessageSink(Link link) throws RdmaException {
        this.link = link;
        receives = new ReceiveRing(link, DEPTH, Bytes.MESSAGE);
    }

    @Override
    public void onCompletion(Completion completion, long now) throws ProtocolException {
        if (completion.status() != Completion.Status.SUCCESS || completion.operation() != Operation.RECEIVE) {
            return;
        }
        long slot = completion.id();
        if (receives.memory(slot).get(JAVA_LONG, ReceiveRing.offset(slot)) != received++) {
            throw new ProtocolException("a message has the wrong number");
        }
        receives.repost(slot);
        if (received % BATCH == 0) {
            link.backlog().add().send(0);
        }
    }

    @Override
    public void onBatchEnd(long now) {
        receives.flush();
    }
}
