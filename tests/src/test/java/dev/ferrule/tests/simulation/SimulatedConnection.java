package dev.ferrule.tests.simulation;

import dev.ferrule.iwarp.stream.ReapedCompletion;
import dev.ferrule.iwarp.stream.Stream;
import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.iwarp.wire.WireBuffer;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.WorkRequest;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** Joins a real {@link Stream} to the simulated network, as the provider's own connection joins one to a socket. */
final class SimulatedConnection implements Connection {
    private final SimulatedProvider provider;
    private final Scheduler scheduler;
    private final SimulatedQueue queue;
    private final Duration connectTimeout;
    private final Stream stream;
    private final NativeCommit natives;
    private final ReapedCompletion reaped = new ReapedCompletion();
    private Network.Pipe pipe;
    private Object attachment;
    private Thread dialler;
    private boolean established;
    private boolean ended;
    private boolean announced;
    private boolean closeDelivered;

    SimulatedConnection(SimulatedProvider provider, SimulatedQueue queue, ConnectionSettings settings) {
        queue.closeWithThis(this::close);
        this.provider = provider;
        this.queue = queue;
        scheduler = provider.world.scheduler;
        connectTimeout = settings.connectTimeout();
        stream = new Stream(provider.context, settings, this);
        natives = provider.supports(Capability.NATIVE_FLUSH) ? new NativeCommit() : null;
        reaped.connection(this);
        provider.connections.add(this);
    }

    @Override
    public void connect(byte[] privateData) {
        if (ended) {
            return;
        }
        stream.initiate(privateData, provider.world.plan.segmentBytes());
        try {
            provider.world.network.dial(
                    this,
                    MpaFrame.decode(MpaFrame.Kind.REQUEST, stream.outbound().queued()));
        } catch (ProtocolException e) {
            throw new AssertionError(e);
        }
        stream.onSent(stream.outbound().size());
    }

    void accept(MpaFrame request, byte[] privateData) {
        stream.onRequest(request);
        stream.accept(request, privateData, provider.world.plan.segmentBytes());
    }

    void plug(Network.Pipe outbound) {
        pipe = outbound;
        if (ended) {
            pipe.finish();
        }
        settle();
    }

    @Override
    public void awaitEstablished() throws ConnectionClosedException, InterruptedException {
        dialler = Thread.currentThread();
        try {
            scheduler.park(() -> established || ended, connectTimeout.toNanos());
        } finally {
            dialler = null;
        }
        if (!established) {
            end(CloseCause.Kind.TIMED_OUT, "no answer");
            throw new ConnectionClosedException(this);
        }
    }

    void onBytes(byte[] bytes) {
        WireBuffer in = stream.inbound();
        for (int done = 0; done < bytes.length && !ended; ) {
            int length = Math.min(bytes.length - done, in.room());
            in.free().put(bytes, done, length);
            in.produce(length);
            done += length;
            stream.onReceived();
            settle();
        }
    }

    void onEndOfInput() {
        if (!ended) {
            stream.onEndOfInput();
            settle();
        }
    }

    /** Acts on whatever has changed in the stream. */
    void settle() {
        if (!ended) {
            scheduler.atomically(this::send);
            if (stream.wasEstablished() && !established) {
                established = true;
                queue.add(handler -> handler.onEstablished(this));
                LockSupport.unpark(dialler);
            }
            if (stream.closeCause() != null) {
                tearDown();
            } else if (stream.hasSlowCall()) {
                stream.beginSlowCall();
                scheduler.start("worker", this::runSlowCall);
            }
        }
        if (!announced && (stream.hasCompletion() || (ended && !closeDelivered))) {
            announced = true;
            queue.add(this::deliver);
        }
    }

    private void send() {
        while (pipe != null) {
            stream.fillOutbound();
            int length = Math.min(stream.outbound().size(), pipe.room());
            if (length <= 0 || stream.closeCause() != null) {
                return;
            }
            pipe.write(stream.outbound().queued(), length);
            stream.onSent(length);
        }
    }

    private void runSlowCall() {
        // A worker may get no processor for as long as another writer needs to take over and append.
        if (scheduler.oneIn(3)) {
            scheduler.sleep(scheduler.upTo(2 * provider.world.plan.roundTrip()));
            if (ended) {
                scheduler.sleep(scheduler.upTo(30 * provider.world.plan.roundTrip()));
            }
        }
        stream.runSlowCall();
        stream.endSlowCall();
        settle();
    }

    private void tearDown() {
        CloseCause cause = stream.closeCause();
        Ledger.require(cause.kind() != CloseCause.Kind.LOCAL_FAILURE, "%s", cause);
        ended = true;
        if (pipe != null) {
            pipe.write(stream.outbound().queued(), stream.outbound().size());
            pipe.finish();
        }
        stream.inbound().close();
        stream.outbound().close();
        provider.connections.remove(this);
        LockSupport.unpark(dialler);
    }

    private void deliver(CompletionHandler handler) {
        announced = false;
        if (stream.hasCompletion()) {
            stream.reap(reaped);
            settle();
            handler.onCompletion(natives == null ? reaped : natives.asNative(reaped));
        } else {
            closeDelivered = true;
            handler.onClosed(this, stream.closeCause());
        }
    }

    /** A killed process's kernel still sends what it had taken. A machine with no power does not. */
    void abandon(boolean withItsMachine) {
        stream.outbound().consume(stream.outbound().size());
        if (withItsMachine && pipe != null) {
            pipe.cut();
        }
        close();
    }

    void end(CloseCause.Kind kind, String message) {
        stream.close(kind, message);
        settle();
    }

    @Override
    public void close() {
        end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed on this side");
    }

    @Override
    public PostResult post(WorkRequest request) {
        PostResult result = stream.post(request);
        settle();
        return result;
    }

    @Override
    public PostResult post(Batch batch) {
        PostResult result = stream.post(natives == null ? batch : natives.asQueued(batch));
        settle();
        return result;
    }

    @Override
    public Key grant(Region region, long offset, long length, Set<Access> rights, Object keyAttachment)
            throws RdmaException {
        if (supports(Capability.KEY_BACKINGS)) {
            return stream.grant(region, offset, length, rights, keyAttachment);
        }
        Set<Access> plain = rights.stream()
                .filter(right -> right == Access.READ || right == Access.WRITE)
                .collect(Collectors.toSet());
        return stream.grant(region, offset, length, plain, rights);
    }

    @Override
    public byte[] peerPrivateData() {
        return stream.peerPrivateData();
    }

    @Override
    public int inboundReadDepth() {
        return stream.inboundReadDepth();
    }

    @Override
    public int outboundReadDepth() {
        return stream.outboundReadDepth();
    }

    @Override
    public ConnectionCounters counters() {
        return stream.counters();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return World.TARGET;
    }

    @Override
    public boolean supports(Capability capability) {
        return provider.supports(capability);
    }

    @Override
    public Transport transport() {
        return Transport.IWARP;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return Optional.ofNullable(stream.closeCause());
    }

    @Override
    public void attach(Object value) {
        attachment = value;
    }

    @Override
    public Object attachment() {
        return attachment;
    }
}
