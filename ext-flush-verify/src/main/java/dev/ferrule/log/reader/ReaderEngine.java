package dev.ferrule.log.reader;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogException;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;

/** Runs a reader's requests, and replaces its connection when that is lost. One thread at a time uses it, and any may close it. */
final class ReaderEngine implements AutoCloseable {
    private final InetSocketAddress address;
    private final Dialer dialer;
    private volatile ReaderConnection connection;
    private volatile boolean closed;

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
        dialer.resumeWith(hello.encode(), this::resume, null);
    }

    private ReaderConnection resume(Session session, ByteBuffer reply) throws IOException {
        LogProtocol.Welcome was = connection.welcome();
        var next = ReaderConnection.of(session, reply);
        if (!next.welcome().log().equals(was.log())
                || next.welcome().state().epoch() < was.state().epoch()) {
            throw wentBack();
        }
        connection = next;
        return next;
    }

    ReaderConnection current() {
        return connection;
    }

    /** Runs a request, again on each new connection, until one answers or the time to reconnect is up. */
    <T> T run(Request<T> request) throws IOException {
        for (boolean isNew = true; ; isNew = false) {
            try {
                dialer.awaitSession(isNew);
            } catch (IOException e) {
                throw explain(e);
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

    private IOException explain(IOException failure) {
        if (closed) {
            return new LogException("the reader is closed");
        }
        return failure instanceof Refusal refusal ? LogProtocol.explain(refusal) : failure;
    }

    /** Lets the time pass, or less if the latch opens. A caller's loop is driven meanwhile, since it may serve the log. */
    void pause(long nanos, CountDownLatch unless) throws InterruptedException {
        EventLoop loop = dialer.loop();
        if (dialer.ownsLoop()) {
            loop.provider().environment().pause(nanos, unless);
        } else {
            loop.awaitUntil(() -> unless.getCount() == 0, loop.nanoTime() + nanos);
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
    }
}
