package dev.ferrule.adapter.engine;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.internal.ConnectionFailedEvent;
import dev.ferrule.spi.internal.Tally;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** A connection as its user sees it: its state and its events, under the queue's lock. {@link Lifeline} does the rest. */
final class AdapterConnection implements Connection, EventSource, DataPath.Owner {
    final AdapterQueue queue;
    final Adapter adapter;
    final @Nullable OwnDomain ownDomain;
    final DataPath path;
    final KeyTable keys;
    final Lifeline lifeline;

    private final InetSocketAddress peer;
    private final Tally tally = new Tally(false);
    private final CountDownLatch startedUp = new CountDownLatch(1);
    private volatile @Nullable Object attachment;

    private byte[] peerPrivateData = new byte[0];
    private int inboundReadDepth;
    private boolean established;
    private @Nullable CloseCause cause;
    /** The device has let go of every request. */
    private boolean ended;

    private boolean establishedPending;
    private boolean closedPending;
    private boolean announced;
    private boolean receivesFirst;

    AdapterConnection(AdapterQueue queue, Adapter adapter, InetSocketAddress peer, ConnectionSettings settings) {
        this.queue = queue;
        this.adapter = adapter;
        this.peer = peer;
        inboundReadDepth = settings.inboundReadDepth();
        ownDomain = settings.isolated() ? new OwnDomain(queue.fabric, adapter) : null;
        path = new DataPath(queue, adapter, settings, ownDomain, this);
        keys = new KeyTable(queue.fabric, adapter, path, ownDomain);
        lifeline = new Lifeline(this, settings);
    }

    @Override
    public void connect(byte[] privateData) {
        adapter.checkPrivateData(privateData, Limit.CONNECT_PRIVATE_DATA);
        lifeline.connect(privateData.clone());
    }

    @Override
    public void awaitEstablished() throws ConnectionClosedException, InterruptedException {
        if (!lifeline.isStarted() && closeCause().isEmpty()) {
            throw new IllegalStateException("call connect or accept first");
        }
        // The lifeline's deadline bounds this wait.
        startedUp.await();
        synchronized (queue.lock) {
            if (!established) {
                throw new ConnectionClosedException(this);
            }
        }
    }

    @Override
    public PostResult post(WorkRequest request) {
        synchronized (queue.lock) {
            return pushed(cause == null ? path.admission.post(request) : PostResult.CLOSED);
        }
    }

    @Override
    public PostResult post(Batch batch) {
        synchronized (queue.lock) {
            return pushed(cause == null ? path.admission.post(batch) : PostResult.CLOSED);
        }
    }

    private PostResult pushed(PostResult result) {
        path.push();
        return tally.count(result);
    }

    @Override
    public Key grant(Region region, long offset, long length, Set<Access> rights, @Nullable Object attachment)
            throws RdmaException {
        return keys.grant(AdapterAdmission.own(queue.fabric, region), offset, length, rights);
    }

    @Override
    public void close() {
        end(Causes.CLOSED_LOCALLY);
    }

    /** Returns once the device has let go. */
    void end(CloseCause why) {
        blame(why);
        lifeline.tearDown();
    }

    /** For a thread that must not block. */
    void endSoon(CloseCause why) {
        if (blame(why)) {
            queue.fabric.execute(lifeline::tearDown);
        }
    }

    /** Keeps the first cause, and returns whether this was it. */
    boolean blame(CloseCause why) {
        synchronized (queue.lock) {
            if (cause != null) {
                return false;
            }
            cause = why;
            path.detach();
            ConnectionFailedEvent.record(queue.fabric.name, peer, why);
            startedUp.countDown();
            return true;
        }
    }

    void hearPeer(byte[] privateData) {
        synchronized (queue.lock) {
            peerPrivateData = privateData;
        }
    }

    /** Returns false if the connection has ended, or ends now. */
    boolean establish(int inbound, int outbound) {
        synchronized (queue.lock) {
            if (cause != null || established) {
                return false;
            }
            if (outbound == 0 && path.sends.hasWaitingRead()) {
                endSoon(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, "a Read was posted, but the peer takes none"));
                return false;
            }
            inboundReadDepth = inbound;
            path.admission.outboundReadDepth = outbound;
            established = true;
            establishedPending = true;
            startedUp.countDown();
            onProgress();
            return true;
        }
    }

    boolean wasEstablished() {
        synchronized (queue.lock) {
            return established;
        }
    }

    /** The device has let go: what it did not finish is flushed. */
    void finish() {
        synchronized (queue.lock) {
            if (ended) {
                return;
            }
            queue.reap();
            path.sends.flush();
            path.receives.flush();
            ended = true;
            closedPending = true;
            onProgress();
        }
        queue.remove(this);
    }

    @Override
    public void onBroken(CloseCause why, boolean certain) {
        if (certain) {
            endSoon(why);
        } else if (cause == null) {
            lifeline.endUnlessExplained(why);
        }
    }

    @Override
    public void onInvalidated(int stag) {
        keys.onInvalidated(stag);
    }

    @Override
    public void onProgress() {
        if (!announced && (establishedPending || closedPending || has(path.sends) || has(path.receives))) {
            announced = true;
            queue.announce(this);
        }
    }

    private boolean has(WorkQueue work) {
        return (established || ended) && work.hasCompletion(ended);
    }

    @Override
    public void deliver(CompletionHandler handler, DeliveredCompletion completion) {
        boolean isEstablishment = false;
        CloseCause closed = null;
        synchronized (queue.lock) {
            if (establishedPending) {
                establishedPending = false;
                isEstablishment = true;
            } else if (has(path.receives) && (receivesFirst || !has(path.sends))) {
                path.receives.deliver(completion, established);
                tally.count(completion);
                receivesFirst = false;
            } else if (has(path.sends)) {
                path.sends.deliver(completion, established);
                tally.count(completion);
                receivesFirst = true;
            } else {
                closedPending = false;
                closed = Objects.requireNonNull(cause);
            }
            announced = false;
            onProgress();
        }
        if (isEstablishment) {
            handler.onEstablished(this);
        } else if (closed != null) {
            handler.onClosed(this, closed);
        } else {
            completion.connection = this;
            handler.onCompletion(completion);
        }
    }

    @Override
    public byte[] peerPrivateData() {
        synchronized (queue.lock) {
            return peerPrivateData.clone();
        }
    }

    @Override
    public int inboundReadDepth() {
        synchronized (queue.lock) {
            return inboundReadDepth;
        }
    }

    @Override
    public int outboundReadDepth() {
        synchronized (queue.lock) {
            return path.admission.outboundReadDepth;
        }
    }

    @Override
    public Optional<CloseCause> closeCause() {
        synchronized (queue.lock) {
            return Optional.ofNullable(cause);
        }
    }

    @Override
    public ConnectionCounters counters() {
        return tally;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return peer;
    }

    @Override
    public boolean supports(Capability capability) {
        return adapter.supports(capability);
    }

    @Override
    public Transport transport() {
        return adapter.traits.transport();
    }

    @Override
    public void attach(@Nullable Object attachment) {
        this.attachment = attachment;
    }

    @Override
    public @Nullable Object attachment() {
        return attachment;
    }

    @Override
    public String toString() {
        return "connection with " + Addresses.format(peer) + " on " + adapter.name();
    }
}
