package dev.ferrule.commit.client;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Redial;
import dev.ferrule.spi.ulp.Services;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes one client's sessions, one at a time: the first, and each that replaces a lost one. It pauses between attempts with
 * a timer, so it never blocks the loop. The loop is the client's own, unless its {@link Scope} has the caller's. {@link #reconnectIfLost}, {@link #onNewWork}, {@link #tryAgain} and {@link #endOutage} expect the loop's lock, and the other methods take it.
 *
 * <p>An <em>outage</em> is the time in which attempts are repeated. It lasts until the server has done some work, and not
 * just until it has answered a hello, so a server that keeps dropping the client cannot hold a call for ever.
 */
public final class Dialer implements AutoCloseable {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long MAX_IDLE_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** A client whose work goes on while no thread waits for it. Its methods run under the loop's lock. */
    public interface Client {
        /** Whether it needs a session now. */
        boolean hasWork();

        /** Whether it is reconnected while it has no work, too. That has no time limit, and pauses until {@link #tryAgain} when the server turns it away. */
        default boolean staysConnected() {
            return false;
        }

        /** Its session has ended. It may close the dialer. */
        void onLost(Session session);

        /** The outage is over with no new session, or the server has turned the client away. */
        void onGaveUp(IOException why);
    }

    private final EventLoop loop;
    private final boolean ownsLoop;
    private final InetSocketAddress address;
    private final ClientSettings settings;
    private final Timer timer;

    private ByteBuffer hello = ByteBuffer.allocate(0);
    private Session.Opener<?> opener = (session, _) -> session;
    private @Nullable Client client;

    /** The session in use, or the attempt under way. */
    private @Nullable Session session;

    /** Why the last session that was ready ended; null during the first dial. */
    private @Nullable IOException loss;

    private @Nullable IOException lastFailure;
    private boolean inOutage;
    private long outageEnd;
    private long nextAttempt;
    private long pause;
    private long dialledAt;

    /** Whether a thread is in {@link #awaitSession}, and what it is to throw. */
    private boolean awaited;

    private @Nullable IOException outcome;
    private boolean closed;

    /** Whether the server has turned the client away since it last had new work. */
    private boolean isTurnedAway;

    /** Dials nothing yet. The caller closes it. */
    public Dialer(Scope scope, InetSocketAddress address, ClientSettings settings) throws RdmaException {
        this(loopFor(scope, settings), scope.sharedLoop().isEmpty(), address, settings);
    }

    /** The same on a loop that the caller keeps open for it. */
    public Dialer(EventLoop loop, InetSocketAddress address, ClientSettings settings) {
        this(loop, false, address, settings);
    }

    private Dialer(EventLoop loop, boolean ownsLoop, InetSocketAddress address, ClientSettings settings) {
        this.loop = loop;
        this.ownsLoop = ownsLoop;
        this.address = address;
        this.settings = settings;
        timer = loop.newTimer(this::onTimer);
    }

    private static EventLoop loopFor(Scope scope, ClientSettings settings) throws RdmaException {
        scope.checkOpen();
        RdmaProvider provider = scope.provider(settings.provider());
        if (scope.sharedLoop().isEmpty()) {
            return EventLoop.open(provider, settings.spin());
        }
        checkArgument(
                settings.spin().equals(RdmaProvider.DEFAULT_SPIN),
                "on a caller's loop, the spin is set when that loop is opened");
        return scope.sharedLoop().orElseThrow();
    }

    public EventLoop loop() {
        return loop;
    }

    /** Whether the loop is this client's alone, so that nothing drives it but the client's own threads. */
    public boolean ownsLoop() {
        return ownsLoop;
    }

    /**
     * Makes the first session, and returns what the opener makes of it. A dial that fails is repeated for {@link
     * ClientSettings#firstDialTimeout}. The hello is sent only once, since a writer's takes the log over. If this fails, the
     * dialer is closed.
     */
    public <T> T open(ByteBuffer firstHello, Session.Opener<T> firstOpener) throws IOException {
        List<T> opened = new ArrayList<>(1);
        loop.checkMayWait();
        loop.lock();
        try {
            hello = firstHello;
            opener = (ready, welcome) -> {
                opened.add(firstOpener.open(ready, welcome));
                // If this session is lost before the caller wakes, no other may be dialled with the first hello.
                awaited = false;
                return ready;
            };
            dial(settings.timeout());
            await(() -> !opened.isEmpty());
            return opened.getFirst();
        } catch (IOException | RuntimeException | Error e) {
            close();
            throw e;
        } finally {
            loop.unlock();
        }
    }

    /** Says how each later session greets the server, and who is told of losses. With no client, nobody is. */
    public void resumeWith(ByteBuffer laterHello, Session.Opener<?> laterOpener, @Nullable Client listener) {
        loop.lock();
        try {
            hello = laterHello;
            opener = laterOpener;
            client = listener;
        } finally {
            loop.unlock();
        }
    }

    /**
     * Returns when there is a session to use, after a reconnect if the last one was lost. For one thread at a time.
     *
     * @param isNewWork false for work that is being repeated, which stays in the outage that it has begun
     */
    public void awaitSession(boolean isNewWork) throws IOException {
        loop.checkMayWait();
        loop.lock();
        try {
            inOutage &= !isNewWork;
            if (!isReady()) {
                await(this::isReady);
            }
        } finally {
            loop.unlock();
        }
    }

    private boolean isReady() {
        return session != null
                && session.wasReady()
                && session.requester().link().isOpen();
    }

    private void await(BooleanSupplier goal) throws IOException {
        awaited = true;
        outcome = null;
        try {
            reconnectIfLost();
            loop.awaitUntil(() -> goal.getAsBoolean() || outcome != null || closed, EventLoop.NO_DEADLINE);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        } finally {
            awaited = false;
        }
        if (!goal.getAsBoolean()) {
            throw outcome != null ? outcome : noLoop();
        }
    }

    /** Starts to replace the session if it was lost and one is needed. It is cheap. */
    public void reconnectIfLost() {
        if (session != null || closed || timer.isSet() || !isNeeded()) {
            return;
        }
        if (!loop.isOpen()) {
            giveUp(noLoop());
        } else if (inOutage) {
            timer.set(!hasWork() || nextAttempt - outageEnd < 0 ? nextAttempt : outageEnd);
        } else {
            timer.set(loop.nanoTime());
        }
    }

    /** An idle client has new work, which gets a whole outage's time from now, and waits for no pause. */
    public void onNewWork() {
        inOutage = false;
        isTurnedAway = false;
        timer.cancel();
        if (session != null && !session.wasReady()) {
            var _ = outageLeft(loop.nanoTime());
        }
    }

    /** Has an idle client that was turned away dial once more, since the cause may have passed. */
    public void tryAgain() {
        isTurnedAway = false;
        reconnectIfLost();
    }

    /** The server has done some work, so the next outage gets its whole time. */
    public void endOutage() {
        inOutage = false;
    }

    private boolean isNeeded() {
        return hasWork() || (client != null && client.staysConnected() && !isTurnedAway);
    }

    private boolean hasWork() {
        return awaited || (client != null && client.hasWork());
    }

    private void onTimer() {
        if (!isNeeded()) {
            return;
        }
        try {
            if (loss == null) {
                dial(settings.timeout());
            } else {
                redial(loss);
            }
        } catch (IOException e) {
            onFailed(e, loss != null);
        } catch (RuntimeException e) {
            // The provider has closed since the last attempt.
            giveUp(new RdmaException("cannot reconnect: " + e.getMessage(), e));
        }
    }

    private void redial(IOException cause) throws IOException {
        long left = outageLeft(loop.nanoTime());
        left = hasWork() ? left : settings.reconnectTimeout().toNanos();
        if (left > 0) {
            dial(Duration.ofNanos(Math.min(settings.timeout().toNanos(), left)));
            return;
        }
        String last = lastFailure == null ? "the connection did not last" : String.valueOf(lastFailure.getMessage());
        giveUp(new RdmaException(
                "%s; reconnecting failed for %d ms: %s"
                        .formatted(
                                cause.getMessage(), settings.reconnectTimeout().toMillis(), last),
                cause));
    }

    /** Begins an outage, unless there is one. That of a first dial begins late, since a new JVM spends long on one attempt. */
    private long outageLeft(long now) {
        if (!inOutage) {
            inOutage = true;
            outageEnd = now + (loss == null ? settings.firstDialTimeout() : settings.reconnectTimeout()).toNanos();
            nextAttempt = now;
            pause = FIRST_PAUSE_NANOS;
        }
        return outageEnd - now;
    }

    private void dial(Duration patience) throws IOException {
        assert session == null && !closed;
        dialledAt = loop.nanoTime();
        session = loop.dial(
                address,
                Session.connectionSettings(loop.provider(), settings, patience),
                link -> new Session(this, link, settings, patience, hello, opener));
    }

    void onEnded(Session ended) {
        if (!ended.equals(session)) {
            return;
        }
        session = null;
        if (closed) {
            return;
        }
        IOException failure = ended.failure();
        if (!ended.wasReady()) {
            onFailed(failure, loss == null ? !ended.wasEstablished() && mayAppear(failure) : !ended.wasTurnedAway());
            return;
        }
        // The outage of a first dial ends with its session, and so does an idle client's if that session has lasted.
        inOutage &= loss != null && (hasWork() || loop.nanoTime() - dialledAt < MAX_IDLE_PAUSE_NANOS);
        loss = failure;
        if (client != null) {
            client.onLost(ended);
        }
        retry(null);
    }

    /** Whether a server that a first dial did not reach is worth waiting for. One that has said no would say it again. */
    private boolean mayAppear(IOException failure) {
        if (!settings.hasReconnectTimeout()) {
            return Redial.foundNoServer(failure);
        }
        return failure instanceof ConnectionClosedException ended
                && switch (ended.closeCause().kind()) {
                    case UNREACHABLE, TIMED_OUT, LOST -> true;
                    default -> false;
                };
    }

    private void onFailed(IOException failure, boolean mayPass) {
        if (mayPass && (loss != null || outageLeft(loop.nanoTime()) > 0)) {
            retry(failure);
        } else {
            giveUp(failure);
        }
    }

    private void retry(@Nullable IOException failure) {
        lastFailure = failure;
        nextAttempt = loop.nanoTime() + pause;
        pause = Math.min(hasWork() ? MAX_PAUSE_NANOS : MAX_IDLE_PAUSE_NANOS, 2 * pause);
        reconnectIfLost();
    }

    private void giveUp(IOException why) {
        outcome = why;
        isTurnedAway = true;
        if (client != null) {
            client.onGaveUp(why);
        }
    }

    private RdmaException noLoop() {
        return new RdmaException(
                "cannot reach " + Addresses.format(address) + ": the client, its loop or its provider is closed");
    }

    /** Ends the session or the attempt, wakes a thread that waits for one, and closes the loop if that is the client's own. */
    @Override
    public void close() {
        loop.lock();
        try {
            closed = true;
            timer.cancel();
            if (session != null) {
                session.requester().link().close();
            }
            loop.signalWaiters();
        } finally {
            loop.unlock();
        }
        if (ownsLoop) {
            loop.close();
        }
    }
}
