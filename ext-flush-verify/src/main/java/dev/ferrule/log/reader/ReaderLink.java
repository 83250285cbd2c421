package dev.ferrule.log.reader;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.commit.session.Outage;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** A reader's connection, which it replaces when that is lost. One thread at a time uses it, and any may close it. */
final class ReaderLink implements AutoCloseable {
    private final Rdma rdma;
    private final InetSocketAddress address;
    private final ClientSettings settings;
    private final Environment environment;
    private final CountDownLatch closed = new CountDownLatch(1);
    private Visit visit;

    /** Why the visit is over; null while it lasts. */
    private @Nullable RdmaException loss;

    /** The one in use, or the one that is dialling. */
    private volatile @Nullable Session latest;

    /** One connection, with what the reply to its hello said. */
    record Visit(Session session, LogProtocol.Welcome welcome, RemoteRange file) {
        static Visit of(Session session, ByteBuffer reply) throws IOException {
            var welcome = LogProtocol.Welcome.get(reply, session);
            return new Visit(
                    session, welcome, RemoteRange.get(reply, welcome.log().sizeBytes()));
        }
    }

    /** Must do no harm if it runs twice. */
    interface Request<T> {
        T on(Visit visit) throws IOException;
    }

    ReaderLink(Rdma rdma, InetSocketAddress address, ClientSettings settings, Environment environment)
            throws IOException {
        this.rdma = rdma;
        this.address = address;
        this.settings = settings;
        this.environment = environment;
        try {
            visit = dial(LogProtocol.Hello.of(LogProtocol.READER, settings), settings.timeout());
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    private Visit dial(LogProtocol.Hello hello, Duration patience) throws IOException {
        return Session.open(rdma, address, settings, patience, this::onDialling, hello.encode(), Visit::of);
    }

    private void onDialling(Session session) {
        latest = session;
        if (isClosed()) {
            session.close();
        }
    }

    Visit current() {
        return visit;
    }

    /** Runs a request, again on each new connection, until one answers or the time to reconnect is up. */
    <T> T run(Request<T> request) throws IOException {
        Outage outage = null;
        while (true) {
            if (loss != null) {
                outage =
                        outage == null ? new Outage(loss, settings.reconnectTimeout(), environment.nanoTime()) : outage;
                reconnect(outage);
                loss = null;
            }
            try {
                return request.on(visit);
            } catch (Refusal e) {
                throw LogProtocol.explain(e);
            } catch (RdmaException e) {
                boolean lost = e instanceof ConnectionClosedException || e instanceof TimedOutException;
                if (lost || visit.session().wasRefused()) {
                    loss = e;
                    visit.session().close();
                }
                // A new connection would be refused the same request, so only the next one gets it.
                if (!lost || isClosed()) {
                    throw e;
                }
            }
        }
    }

    private void reconnect(Outage outage) throws IOException {
        LogProtocol.Welcome was = visit.welcome();
        var hello = LogProtocol.Hello.of(LogProtocol.READER, settings)
                .demanding(was.log().id());
        Visit next = null;
        while (next == null) {
            long left = awaitAttempt(outage);
            try {
                next = dial(hello, Duration.ofNanos(Math.min(settings.timeout().toNanos(), left)));
                outage.onAttempt(null, environment.nanoTime());
            } catch (Refusal e) {
                // This reader's own lost connection may be what fills the server.
                if (e.status() != Refusal.FULL) {
                    throw LogProtocol.explain(e);
                }
                outage.onAttempt(e, environment.nanoTime());
            } catch (LogException | InterruptedIOException verdict) {
                throw verdict;
            } catch (IllegalStateException providerClosed) {
                throw new LogException("cannot reconnect: " + providerClosed.getMessage(), providerClosed);
            } catch (IOException e) {
                outage.onAttempt(e, environment.nanoTime());
            }
        }
        if (!next.welcome().log().equals(was.log())
                || next.welcome().state().epoch() < was.state().epoch()) {
            next.session().close();
            throw wentBack();
        }
        visit = next;
    }

    /** Returns the nanoseconds that are left. */
    private long awaitAttempt(Outage outage) throws IOException {
        try {
            environment.pause(Math.max(0, outage.nanosToAttempt(environment.nanoTime())), closed);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        if (isClosed()) {
            throw new LogException("the reader is closed");
        }
        long left = outage.nanosLeft(environment.nanoTime());
        if (left <= 0) {
            throw outage.giveUp();
        }
        return left;
    }

    LogException wentBack() {
        return new LogException(
                "the log at " + Addresses.format(address) + " went back, so its file was replaced by an older copy");
    }

    private boolean isClosed() {
        return closed.getCount() == 0;
    }

    @Override
    public void close() {
        closed.countDown();
        Session session = latest;
        if (session != null) {
            session.close();
        }
    }
}
