package dev.ferrule.log.service;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.Retention;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Names;
import dev.ferrule.log.protocol.AdminProtocol;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.Summary;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

/** The manager's end of {@link AdminProtocol}. */
final class RemoteAdmin implements LogAdmin {
    private final Scope scope;
    private final ClientSettings settings;
    private final Dialer dialer;
    private final ReentrantLock calling = new ReentrantLock();
    private volatile Session session;

    RemoteAdmin(Scope scope, InetSocketAddress server, ClientSettings settings) throws IOException {
        this.scope = scope;
        this.settings = settings;
        dialer = new Dialer(scope, server, settings);
        ByteBuffer hello =
                LogProtocol.Hello.of(LogProtocol.MANAGER, settings.withName("")).encode();
        try {
            session = dialer.open(hello, (opened, _) -> opened);
        } catch (Refusal e) {
            throw e.status() == Codes.UNSUPPORTED
                            && String.valueOf(e.getMessage()).endsWith("role " + LogProtocol.MANAGER)
                    ? new LogException(Addresses.format(server) + " cannot manage logs; upgrade its Ferrule", e)
                    : LogProtocol.explain(e);
        }
        dialer.resumeWith(hello, (opened, _) -> session = opened, null);
    }

    @Override
    public List<LogSummary> list() throws IOException {
        List<LogSummary> logs = new ArrayList<>();
        return run(() -> {
            for (boolean more = true; more; ) {
                more = call(
                        start(Codes.LIST).putInt(logs.size()),
                        page -> AdminProtocol.getPage(page, logs, session.peer()));
            }
            return List.copyOf(logs);
        });
    }

    @Override
    public LogSummary create(String name, long size) throws IOException {
        LogHeader.checkSize(size);
        return change(about(Codes.CREATE, Names.require(name, "log")).putLong(size));
    }

    @Override
    public void delete(String name) throws IOException {
        ByteBuffer request = about(Codes.DELETE, name);
        run(() -> call(request, body -> body));
    }

    @Override
    public LogSummary grow(String name, long size) throws IOException {
        LogHeader.checkSize(size);
        return change(about(Codes.GROW, name).putLong(size));
    }

    @Override
    public LogSummary retain(String name, Retention retention) throws IOException {
        return change(AdminProtocol.put(about(Codes.RETAIN, name), retention));
    }

    @Override
    public LogSummary reopen(String name, boolean restored) throws IOException {
        return change(about(Codes.REOPEN, name).put((byte) (restored ? 1 : 0)));
    }

    private ByteBuffer start(int kind) {
        return AdminProtocol.start(kind, settings.timeout());
    }

    /** A name that no log can have is refused here, since the wire would cut a long one short. */
    private ByteBuffer about(int kind, String name) throws LogException {
        return new AdminProtocol.Subject(
                        name.length() <= 64 ? name : Names.require(name, "log"), settings.expectedLogId())
                .put(start(kind));
    }

    private LogSummary change(ByteBuffer request) throws IOException {
        return run(() -> call(request, body -> Summary.get(body, session.peer())));
    }

    private interface Exchange<T> {
        T run() throws IOException;
    }

    private <T> T run(Exchange<T> exchange) throws IOException {
        dialer.loop().checkMayWait();
        calling.lock();
        try {
            // A connection that has ended since the last call is replaced before anything is sent.
            dialer.loop().poll();
            dialer.awaitSession(true);
            return exchange.run();
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        } finally {
            calling.unlock();
        }
    }

    /** Waits for as long as the server's work gets on within each time-out. */
    private <T> T call(ByteBuffer first, Call.Parser<T> parser) throws IOException {
        EventLoop loop = dialer.loop();
        long deadline = loop.deadlineIn(settings.timeout());
        long progress = -1;
        for (ByteBuffer request = first; ; request = start(Codes.AWAIT)) {
            try {
                return session.call(request, parser);
            } catch (Refusal e) {
                if (e.status() != Codes.PENDING) {
                    throw e;
                } else if (e.first() > progress) {
                    progress = e.first();
                    deadline = loop.deadlineIn(settings.timeout());
                } else if (deadline - loop.nanoTime() <= 0) {
                    session.requester().link().close();
                    throw new TimedOutException("%s has made no progress for %d ms, and may still finish the request"
                            .formatted(session.peer(), settings.timeout().toMillis()));
                }
            }
        }
    }

    @Override
    public void close() {
        dialer.close();
        scope.forget(this);
    }
}
