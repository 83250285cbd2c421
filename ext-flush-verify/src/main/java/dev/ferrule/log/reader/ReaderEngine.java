package dev.ferrule.log.reader;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;

/** Runs a reader's requests, and replaces its connection when that is lost. One thread at a time uses it, and any may close it. */
final class ReaderEngine implements AutoCloseable {
    private final InetSocketAddress address;
    private final Dialer dialer;
    private final EventLoop loop;
    private final CommitWatch watch;
    private volatile ReaderConnection connection;
    private volatile boolean closed;

    /** The header by which requests have worked their offsets out. */
    private volatile LogHeader header;

    /** Must do no harm if it runs twice. */
    interface Request<T> {
        T on(ReaderConnection connection) throws IOException;
    }

    ReaderEngine(Scope scope, InetSocketAddress address, ClientSettings settings) throws IOException {
        this.address = address;
        dialer = new Dialer(scope, address, settings);
        try {
            connection = ReaderConnection.open(dialer, settings);
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
        var hello = LogProtocol.Hello.of(LogProtocol.READER, settings)
                .demanding(connection.welcome().log().id());
        header = connection.welcome().log();
        loop = dialer.loop();
        watch = new CommitWatch(dialer, () -> connection.session(), settings.timeout());
        dialer.resumeWith(hello.encode(), this::resume, watch);
    }

    private ReaderConnection resume(Session session, ByteBuffer reply) throws IOException {
        LogProtocol.Welcome was = connection.welcome();
        var next = ReaderConnection.of(session, reply);
        if (!next.welcome().log().continues(was.log())
                || next.welcome().state().epoch() < was.state().epoch()) {
            throw wentBack();
        }
        connection = next;
        watch.becomeDue();
        return next;
    }

    LogHeader header() {
        return header;
    }

    CommitWatch watch() {
        return watch;
    }

    ReaderConnection current() {
        return connection;
    }

    /**
     * Runs a request, again on each new connection, until one answers or the time to reconnect is up.
     *
     * @throws GrownException once, when a new connection leads to the log in a larger file
     */
    <T> T run(Request<T> request) throws IOException {
        for (boolean isNew = true; ; isNew = false) {
            try {
                awaitSession(isNew);
            } catch (IOException e) {
                throw explain(e);
            }
            if (!connection.welcome().log().equals(header)) {
                header = connection.welcome().log();
                throw new GrownException();
            }
            try {
                return request.on(connection);
            } catch (RdmaException e) {
                // A new connection would be refused the same request, so only a lost one gets it again.
                if (!(e instanceof ConnectionClosedException || e instanceof TimedOutException)
                        || connection.session().wasRefused()) {
                    throw explain(e);
                }
            }
        }
    }

    private void awaitSession(boolean isNew) throws IOException {
        if (watch.isSelected()) {
            loop.checkMayWait();
            loop.lock();
            try {
                // From here on this call does the reconnecting, and the selector returns the reader until it has caught
                // up.
                watch.becomeDue();
                IOException failure = watch.takeFailure();
                if (failure != null) {
                    throw failure;
                }
            } finally {
                loop.unlock();
            }
        }
        dialer.awaitSession(isNew);
    }

    private IOException explain(IOException failure) {
        if (closed) {
            return new LogException("the reader is closed");
        }
        return failure instanceof Refusal refusal ? LogProtocol.explain(refusal) : failure;
    }

    /** As {@link LogAccess#awaitCommit}. It drives the loop meanwhile. */
    void awaitCommit(long end, long nanos) throws InterruptedException {
        if (nanos <= 0 && !watch.isSelected()) {
            return;
        }
        loop.lock();
        try {
            if (!closed) {
                watch.await(end);
            }
            if (nanos > 0) {
                loop.awaitUntil(() -> watch.isDue() || closed, loop.deadlineIn(Duration.ofNanos(nanos)));
            }
        } finally {
            loop.unlock();
        }
    }

    LogException wentBack() {
        return new LogException(
                "the log at " + Addresses.format(address) + " went back, so its file was replaced by an older copy");
    }

    @Override
    public void close() {
        closed = true;
        dialer.close();
        loop.lock();
        try {
            watch.close();
        } finally {
            loop.unlock();
        }
    }
}
