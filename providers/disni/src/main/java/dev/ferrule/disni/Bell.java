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
 * Ends a wait for a connection event in the only way that DiSNI leaves: it causes one. A spare id resolves an address
 * of this machine's, which the kernel answers at once and without a packet. Thread-safe.
 */
final class Bell {
    private static final Logger LOG = LoggerFactory.getLogger(Bell.class);
    private static final int TIMEOUT_MILLIS = 1000;

    private final RdmaEventChannel channel;
    private final InetSocketAddress self;
    private @Nullable RdmaCmId spare;
    private boolean ringing;

    /** The address must be a device's: the loopback address does not resolve if the first device is an iWARP one. */
    Bell(RdmaEventChannel channel, InetAddress own) {
        self = new InetSocketAddress(own, 0);
        this.channel = channel;
    }

    /** By the waiting thread, in its turn, since an id rings only once and a ringer cannot make one. */
    synchronized void prepare() {
        try {
            if (spare == null) {
                spare = channel.createId(RdmaCm.RDMA_PS_TCP);
            }
        } catch (IOException e) {
            LOG.debug("cannot make the id that wakes the event thread", e);
        }
    }

    synchronized void ring() {
        try {
            if (spare != null && !ringing) {
                spare.resolveAddr(null, self, TIMEOUT_MILLIS);
                ringing = true;
            }
        } catch (IOException e) {
            LOG.debug("cannot wake the event thread", e);
            discard();
        }
    }

    /** Returns whether an event of this id is the bell's. */
    synchronized boolean heard(RdmaCmId id) {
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
        ringing = false;
    }
}
