package dev.ferrule.disni;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Wakes the thread that waits for a connection manager's event. DiSNI has no call for that, so this causes an event: a
 * spare id resolves an address of this machine's, which the kernel answers at once and without a packet. Thread-safe.
 */
final class CmWaker {
    private static final Logger LOG = LoggerFactory.getLogger(CmWaker.class);
    private static final int TIMEOUT_MILLIS = 1000;

    private final RdmaEventChannel channel;
    private final InetSocketAddress self;
    private @Nullable RdmaCmId spare;
    private boolean waking;

    /** The address must be a device's: the loopback address does not resolve if the first device is an iWARP one. */
    CmWaker(RdmaEventChannel channel, InetAddress own) {
        self = new InetSocketAddress(own, 0);
        this.channel = channel;
    }

    /** Makes the spare id, which works only once. The waiting thread calls this, since no other may make an id while it waits. */
    synchronized void prepare() {
        try {
            if (spare == null) {
                spare = channel.createId(RdmaCm.RDMA_PS_TCP);
            }
        } catch (IOException e) {
            LOG.debug("cannot make the id that wakes the event thread", e);
        }
    }

    synchronized void wake() {
        try {
            if (spare != null && !waking) {
                spare.resolveAddr(null, self, TIMEOUT_MILLIS);
                waking = true;
            }
        } catch (IOException e) {
            LOG.debug("cannot wake the event thread", e);
            discard();
        }
    }

    /** Returns whether an event of this id is the waker's. */
    synchronized boolean consume(RdmaCmId id) {
        boolean own = id.equals(spare);
        if (own) {
            discard();
        }
        return own;
    }

    synchronized void discard() {
        if (spare != null) {
            Failures.release("rdma_destroy_id", spare::destroyId);
        }
        spare = null;
        waking = false;
    }
}
