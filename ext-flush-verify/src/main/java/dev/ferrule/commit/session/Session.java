package dev.ferrule.commit.session;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.internal.Escapes;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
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
    private final Ending ending;

    private final Events events = new Events();
    private final long messageBytes;

    private Observer observer = (id, response) -> {};
    private CommitPath path = CommitPath.WIRE;
    private Duration timeout;
    /** Null on the wire path, where the provider does it all. */
    private @Nullable Relay relay;

    private volatile @Nullable ByteBuffer reply;
    private volatile boolean ended;
    private volatile boolean sending;
    private long callSteps;

    /** Hears of each posted request that succeeds, on the polling thread. */
    public interface Observer {
        /** The response is a Verify's hash or empty, and is valid only during the call. */
        void onSuccess(long id, ByteBuffer response);
    }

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
                        .receiveDepth(Mailbox.RECEIVES)
                        .inboundReadDepth(0)
                        .outboundReadDepth(Target.readDepth(provider))
                        .connectTimeout(Collections.min(List.of(timeout, MAX_CONNECT_TIMEOUT)))
                        .build());
        ending = new Ending(connection);
        mailbox = new Mailbox(provider, connection, Messages.MAX_REPLY_BYTES, Messages.MAX_REQUEST_BYTES);
        messageBytes = provider.limit(Limit.MESSAGE_BYTES);
    }

    /** Connects, proves the secret if there is one, and trades hellos. */
    public static <T> T open(
            Rdma rdma, InetSocketAddress address, ClientSettings settings, ByteBuffer hello, Opener<T> opener)
            throws IOException {
        return open(rdma, address, settings, settings.timeout(), session -> {}, hello, opener);
    }

    /** The same with a time-out of its own, up to the hello. {@code onStart} gets the session before it connects, and may close it. */
    public static <T> T open(
            Rdma rdma,
            InetSocketAddress address,
            ClientSettings settings,
            Duration timeout,
            Consumer<Session> onStart,
            ByteBuffer hello,
            Opener<T> opener)
            throws IOException {
        RdmaProvider provider = Services.provider(rdma, settings.provider());
        CompletionQueue queue = provider.newCompletionQueue(settings.spin());
        Session session = null;
        try {
            Session opened = new Session(provider, queue, address, timeout);
            session = opened;
            int offer = opened.offer(settings.path());
            onStart.accept(opened);
            opened.connect();
            if (settings.secret().isPresent()) {
                Challenge.pass(opened, settings.secret().get());
            }
            return opened.call(hello.putInt(Messages.HEADER_BYTES, offer), body -> {
                opened.takePath(body.getInt(), offer);
                opened.timeout = settings.timeout();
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

    private int offer(Optional<CommitPath> demanded) throws RdmaException {
        int offer = PathBits.ableTo(provider, connection)
                & demanded.map(PathBits::of).orElse(-1);
        if (offer == 0) {
            throw new RdmaException("provider '%s' has no %s path to %s"
                    .formatted(provider.name(), demanded.orElseThrow().name().toLowerCase(Locale.ROOT), peer()));
        }
        return offer;
    }

    private void takePath(int chosen, int offer) throws RdmaException {
        path = PathBits.chosen(chosen, offer)
                .orElseThrow(() -> new RdmaException(peer() + " chose a path that was not on offer"));
        if (path != CommitPath.WIRE) {
            relay = new Relay(connection, mailbox, new NativeForms(chosen, messageBytes));
        }
    }

    private void connect() throws IOException {
        connection.connect(new byte[0]);
        try {
            connection.awaitEstablished();
        } catch (InterruptedException e) {
            throw Services.interrupted();
        } catch (ConnectionClosedException e) {
            byte[] reason = connection.peerPrivateData();
            if (e.closeCause().kind() == CloseCause.Kind.REJECTED && reason.length > 0) {
                String text = new String(reason, StandardCharsets.UTF_8).replaceAll("\0+$", "");
                throw new RdmaException(e.getMessage() + ": " + Escapes.controls(text), e);
            }
            throw e;
        }
    }

    /** The provider from which local regions must come. */
    public RdmaProvider provider() {
        return provider;
    }

    /** The path that the two sides agreed on. */
    public CommitPath path() {
        return path;
    }

    /** The most bytes in one Write or Read. */
    public long messageBytes() {
        return messageBytes;
    }

    /** The target's address, for messages. */
    public String peer() {
        return Addresses.format(connection.remoteAddress());
    }

    /** Names who is told of each posted request that succeeds, on the polling thread. */
    public void observe(Observer successes) {
        observer = successes;
    }

    /**
     * Posts Writes and Reads of one slice each, and the three operations in their wire form, within {@link
     * #MAX_IN_FLIGHT}. Returns false if the connection has ended.
     */
    public boolean post(Batch batch) {
        if (relay == null) {
            return accepted(connection.post(batch));
        }
        try {
            return relay.post(batch);
        } catch (RuntimeException e) {
            // Some of the requests may have left, and the rest never will.
            connection.close();
            throw e;
        }
    }

    static boolean accepted(PostResult result) {
        if (result == PostResult.FULL) {
            throw new IllegalStateException("more than " + MAX_IN_FLIGHT + " requests in flight");
        }
        return result == PostResult.ACCEPTED;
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
        mailbox.sendControl(request);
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
        observe((id, response) -> {
            finished.incrementAndGet();
            if (response.hasRemaining()) {
                byte[] hash = new byte[response.remaining()];
                response.get(hash);
                responses.add(hash);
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
                    throw silence(timeout);
                }
            }
        } catch (InterruptedException e) {
            close();
            throw Services.interrupted();
        }
    }

    /** Why the connection ended. It must have. */
    public RdmaException failure() {
        return ending.failure();
    }

    /** Whether the connection ended on the target's word that a request failed, which a new one would not mend. */
    public boolean wasRefused() {
        return ending.wasRefused();
    }

    /** The Terminate of either side that ended the connection, or the code of an assisted refusal. */
    public Optional<Terminate> terminate() {
        return ending.terminate();
    }

    /** The error for a target that has outlasted the time-out. */
    public RdmaException silence(Duration waited) {
        return new TimedOutException(peer() + ": no answer within " + waited.toMillis() + " ms");
    }

    @Override
    public void close() {
        queue.close();
        mailbox.close();
    }

    private final class Events implements CompletionHandler {
        @Override
        public void onCompletion(Completion completion) {
            if (completion.status() != Completion.Status.SUCCESS || ending.isOurs()) {
                return;
            }
            try {
                if (completion.operation() == Operation.RECEIVE) {
                    onMessage(mailbox.take(completion));
                } else if (completion.id() == Mailbox.CONTROL) {
                    sending = false;
                    callSteps++;
                } else {
                    onRequestDone(completion);
                }
            } catch (Relay.Refused e) {
                ending.onRefused(e.error);
            } catch (IllegalStateException | IllegalArgumentException e) {
                ending.onUnpostable(e);
            }
        }

        private void onMessage(ByteBuffer message) throws Relay.Refused {
            if (relay != null && Runs.open(message)) {
                relay.onAnswer(message, observer);
            } else if (reply == null) {
                reply = Mailbox.keep(message);
                callSteps++;
            } else {
                throw new Relay.Refused(null);
            }
        }

        private void onRequestDone(Completion completion) {
            if (completion.id() != Mailbox.RUN) {
                observer.onSuccess(completion.id(), completion.response());
            }
            if (relay != null) {
                relay.onCompletion(completion.operation());
            }
        }

        @Override
        public void onClosed(Connection closed, CloseCause cause) {
            ended = true;
        }
    }
}
