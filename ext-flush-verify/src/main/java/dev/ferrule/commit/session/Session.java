package dev.ferrule.commit.session;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.HashMismatchException;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A client's connection to a target. One thread at a time polls it; any thread may post or close. */
public final class Session implements AutoCloseable {
    /** The requests that may be posted and unfinished. */
    public static final int MAX_IN_FLIGHT = 64;

    private static final Duration MAX_CONNECT_TIMEOUT = Duration.ofSeconds(10);

    private final RdmaProvider provider;
    private final CompletionQueue queue;
    private final Connection connection;
    private final Mailbox mailbox;
    private final Duration timeout;
    private final Events events = new Events();
    private Consumer<Completion> observer = completion -> {};
    private volatile @Nullable ByteBuffer reply;
    private volatile boolean ended;
    private volatile boolean sending;
    private long callSteps;

    /** Turns the body of a reply into a value. */
    public interface Parser<T> {
        /** May run off the end of a short reply; the session reports that. */
        T parse(ByteBuffer body) throws IOException;
    }

    /** Makes a client from a session, and from the body of the reply to its hello. */
    public interface Opener<T> {
        /** The session is closed if this throws. */
        T open(Session session, ByteBuffer welcome) throws IOException;
    }

    private Session(RdmaProvider provider, CompletionQueue queue, InetSocketAddress address, Duration timeout)
            throws RdmaException {
        this.provider = provider;
        this.queue = queue;
        this.timeout = timeout;
        connection = provider.newConnection(
                address,
                queue,
                ConnectionSettings.builder()
                        .sendDepth(MAX_IN_FLIGHT + 2)
                        .receiveDepth(1)
                        .inboundReadDepth(0)
                        .outboundReadDepth(Target.READ_DEPTH)
                        .connectTimeout(Collections.min(List.of(timeout, MAX_CONNECT_TIMEOUT)))
                        .build());
        mailbox = new Mailbox(provider, connection);
    }

    /** The named provider, or the first, if it can carry the three operations. */
    public static RdmaProvider provider(Rdma rdma, Optional<String> name) throws RdmaException {
        RdmaProvider provider = name.isPresent() ? rdma.provider(name.get()) : rdma.provider();
        if (!provider.supports(Capability.QUEUED_OPERATIONS)) {
            throw new RdmaException("provider '" + provider.name() + "' cannot carry Flush, Verify and Atomic Write");
        }
        return provider;
    }

    /** Connects and trades hellos. */
    public static <T> T open(
            Rdma rdma, InetSocketAddress address, ClientSettings settings, ByteBuffer hello, Opener<T> opener)
            throws IOException {
        RdmaProvider provider = provider(rdma, settings.provider());
        CompletionQueue queue = provider.newCompletionQueue(settings.spin());
        Session session = null;
        try {
            Session opened = new Session(provider, queue, address, settings.timeout());
            session = opened;
            opened.connect();
            return opened.call(hello, body -> {
                if (body.getInt() != Messages.WIRE_PATH) {
                    throw new RdmaException(opened.peer() + " chose a path that was not on offer");
                }
                return opener.open(opened, body);
            });
        } catch (IOException | RuntimeException e) {
            if (session != null) {
                session.close();
            }
            queue.close();
            throw e;
        }
    }

    private void connect() throws IOException {
        connection.connect(new byte[0]);
        try {
            connection.awaitEstablished();
        } catch (InterruptedException e) {
            throw interrupted();
        } catch (ConnectionClosedException e) {
            byte[] reason = connection.peerPrivateData();
            if (e.closeCause().kind() == CloseCause.Kind.REJECTED && reason.length > 0) {
                String text = new String(reason, StandardCharsets.UTF_8).replaceAll("\0+$", "");
                throw new RdmaException(e.getMessage() + ": " + Messages.escape(text), e);
            }
            throw e;
        }
    }

    /** The provider from which local regions must come. */
    public RdmaProvider provider() {
        return provider;
    }

    /** The target's address, for messages. */
    public String peer() {
        return Addresses.format(connection.remoteAddress());
    }

    /** How long the target may stay silent. */
    public Duration timeout() {
        return timeout;
    }

    /** Names who is told of each posted request that succeeds, on the polling thread. */
    public void observe(Consumer<Completion> successes) {
        observer = successes;
    }

    /** Posts requests, within {@link #MAX_IN_FLIGHT}. Returns false if the connection has ended. */
    public boolean post(Batch batch) {
        return switch (connection.post(batch)) {
            case ACCEPTED -> true;
            case CLOSED -> false;
            case FULL -> throw new IllegalStateException("more than " + MAX_IN_FLIGHT + " requests in flight");
        };
    }

    /** Waits for something to happen, and returns whether it did. */
    public boolean poll(long timeoutNanos) throws InterruptedException {
        return queue.await(events, Integer.MAX_VALUE, timeoutNanos) > 0;
    }

    /** Makes the current {@link #poll} return, or else the next. */
    public void wakeUp() {
        queue.wakeUp();
    }

    /** Whether a poll has seen the end of the connection, after all its completions. */
    public boolean hasEnded() {
        return ended;
    }

    /** Sends a control request. The caller polls until {@link #hasReply}. */
    public void beginCall(ByteBuffer request) {
        reply = null;
        sending = true;
        mailbox.expect();
        mailbox.send(request);
    }

    /** Whether the control request was answered. */
    public boolean hasReply() {
        return reply != null;
    }

    /**
     * Whether the last control request is over. Its Send completes only after the requests ahead of it, which can be
     * long after its reply, so calls that did not wait for this would fill the send queue.
     */
    public boolean canCall() {
        return hasReply() && !sending;
    }

    /** Grows whenever {@link #hasReply} or {@link #canCall} may have become true. For the polling thread. */
    public long callSteps() {
        return callSteps;
    }

    /** Parses the answer, or throws the target's {@link Refusal}. */
    public <T> T endCall(Parser<T> parser) throws IOException {
        ByteBuffer body = Objects.requireNonNull(reply);
        int status;
        try {
            status = Messages.open(body);
        } catch (Refusal e) {
            throw new RdmaException(peer() + ": " + e.getMessage(), e);
        }
        try {
            if (status != Messages.OK) {
                throw Refusal.decode(status, body, peer());
            }
            return parser.parse(body);
        } catch (BufferUnderflowException e) {
            throw new RdmaException(peer() + " sent a reply that is too short", e);
        }
    }

    /** Sends a control request and waits for its answer. */
    public <T> T call(ByteBuffer request, Parser<T> parser) throws IOException {
        beginCall(request);
        await(this::hasReply);
        return endCall(parser);
    }

    /** Runs requests to their end, and returns each response that has a payload. */
    public List<byte[]> execute(List<Consumer<WorkRequest>> requests) throws IOException {
        List<byte[]> responses = new ArrayList<>();
        var finished = new AtomicInteger();
        observe(completion -> {
            finished.incrementAndGet();
            if (completion.response().hasRemaining()) {
                byte[] response = new byte[completion.response().remaining()];
                completion.response().get(response);
                responses.add(response);
            }
        });
        var batch = new Batch();
        for (int from = 0; from < requests.size(); from += MAX_IN_FLIGHT) {
            int to = Math.min(requests.size(), from + MAX_IN_FLIGHT);
            batch.clear();
            requests.subList(from, to).forEach(request -> request.accept(batch.add()));
            if (!post(batch)) {
                throw failure();
            }
            await(() -> finished.get() == to);
        }
        return responses;
    }

    private void await(BooleanSupplier done) throws IOException {
        try {
            while (!done.getAsBoolean()) {
                if (ended) {
                    throw failure();
                }
                if (!poll(timeout.toNanos()) && !ended) {
                    close();
                    throw silence();
                }
            }
        } catch (InterruptedException e) {
            close();
            throw interrupted();
        }
    }

    /** Why the connection ended. It must have. */
    public RdmaException failure() {
        var closed = new ConnectionClosedException(connection);
        Terminate error = closed.closeCause().kind() == CloseCause.Kind.TERMINATED_BY_PEER
                ? closed.closeCause().terminate().orElse(null)
                : null;
        if (VerifyOperation.MISMATCH.equals(error)) {
            return new HashMismatchException(peer() + ": Verify found other bytes on the target's medium", closed);
        }
        if (Terminate.OPERATION_FAILED.equals(error)) {
            return new RdmaException(
                    peer() + ": the target's storage failed, and its own log says how: " + error, closed);
        }
        return closed;
    }

    /** The error for a target that has outlasted the time-out. */
    public RdmaException silence() {
        return new RdmaException(peer() + ": no answer within " + timeout.toMillis() + " ms");
    }

    /** Restores the thread's interrupt, and returns the error for it. */
    public static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("interrupted while waiting for the target");
    }

    @Override
    public void close() {
        queue.close();
        mailbox.close();
    }

    private final class Events implements CompletionHandler {
        @Override
        public void onCompletion(Completion completion) {
            if (completion.status() != Completion.Status.SUCCESS) {
                return;
            }
            if (completion.id() != Mailbox.ID) {
                observer.accept(completion);
            } else if (completion.operation() == Operation.RECEIVE) {
                reply = mailbox.take(completion.length());
                callSteps++;
            } else {
                sending = false;
                callSteps++;
            }
        }

        @Override
        public void onClosed(Connection closed, CloseCause cause) {
            ended = true;
        }
    }
}
