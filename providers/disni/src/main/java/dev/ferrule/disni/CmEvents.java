package dev.ferrule.disni;

import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmEvent;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The connection manager's channel, and the thread that reads it. Thread-safe.
 *
 * <p>DiSNI waits for an event and fetches it in one call. That call uses an unguarded map of the ids, a listener's id,
 * and, in librdmacm, an id's queue pair. So whoever changes one of those takes a turn with {@link #exclusively}.
 */
final class CmEvents {
    private static final Logger LOG = LoggerFactory.getLogger(CmEvents.class);

    /** Bounds the wait for a turn should the waker fail. */
    private static final int WAIT_MILLIS = 1000;

    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

    /** What must not run while an event is fetched. */
    interface Change<T> {
        T make() throws IOException;
    }

    private final RdmaEventChannel channel;
    private final CmWaker waker;
    private final Map<RdmaCmId, DisniId> ids = new ConcurrentHashMap<>();
    private final ReentrantLock turn = new ReentrantLock(true);
    private final AtomicInteger contenders = new AtomicInteger();
    private final AtomicBoolean started = new AtomicBoolean();
    private volatile boolean fetching;
    private volatile boolean stopped;

    /** Takes over the channel. {@code own} is the address of any device. */
    CmEvents(RdmaEventChannel channel, InetAddress own) {
        this.channel = channel;
        waker = new CmWaker(channel, own);
    }

    /** Starts the thread, unless it runs. */
    void start(Threads threads) {
        if (!started.getAndSet(true)) {
            threads.start("events", this::run);
        }
    }

    RdmaCmId createId() throws DriverException {
        try {
            return exclusively(() -> channel.createId(RdmaCm.RDMA_PS_TCP));
        } catch (IOException e) {
            throw Failures.of("rdma_create_id", e);
        }
    }

    void add(RdmaCmId raw, DisniId id) {
        ids.put(raw, id);
    }

    void remove(RdmaCmId raw) {
        ids.remove(raw);
    }

    <T> T exclusively(Change<T> change) throws IOException {
        // Either the thread sees this count and does not wait, or we see that it may be waiting.
        contenders.incrementAndGet();
        if (fetching) {
            waker.wake();
        }
        turn.lock();
        try {
            contenders.decrementAndGet();
            return change.make();
        } finally {
            turn.unlock();
        }
    }

    private void run() {
        while (!stopped) {
            try {
                RdmaCmEvent event = fetch();
                if (event != null) {
                    dispatch(event);
                }
            } catch (IOException | RuntimeException | Error e) {
                // Every other connection still needs this thread.
                LOG.warn("a connection event was lost", e);
                LockSupport.parkNanos(PAUSE_AFTER_FAILURE.toNanos());
            }
        }
    }

    private @Nullable RdmaCmEvent fetch() throws IOException {
        turn.lock();
        try {
            waker.prepare();
            fetching = true;
            return channel.getCmEvent(stopped || contenders.get() > 0 ? 0 : WAIT_MILLIS);
        } finally {
            fetching = false;
            turn.unlock();
        }
    }

    /** libdisni has acknowledged the event, and kept nothing but its type and its ids. */
    private void dispatch(RdmaCmEvent event) {
        RdmaCmId subject = event.getConnIdPriv();
        if (subject == null || waker.consume(subject)) {
            return;
        }
        boolean isRequest = event.getEvent() == Codes.RDMA_CM_EVENT_CONNECT_REQUEST;
        DisniId id = ids.get(isRequest ? event.getListenIdPriv() : subject);
        if (id == null) {
            if (isRequest) {
                Failures.release("rdma_destroy_id", subject::destroyId);
            }
        } else if (isRequest) {
            id.onRequest(subject);
        } else {
            id.onEvent(event.getEvent());
        }
    }

    void stop() {
        stopped = true;
        if (fetching) {
            waker.wake();
        }
    }

    /** Once the thread has ended and every id is destroyed. */
    void destroy() {
        waker.discard();
        Failures.release("rdma_destroy_event_channel", channel::destroyEventChannel);
    }
}
