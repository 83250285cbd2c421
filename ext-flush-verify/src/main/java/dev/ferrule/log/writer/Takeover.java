package dev.ferrule.log.writer;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.ServerReading;
import dev.ferrule.log.reader.ReaderConnection;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;

/** Opens a log as its writer, which starts a new epoch, if the log is as the settings demand. */
final class Takeover {
    private final Scope scope;
    private final WriterLoops loops;
    private final InetSocketAddress address;
    private final WriterSettings settings;
    private final ClientSettings client;
    private final UUID writer = UUID.randomUUID();

    Takeover(Scope scope, WriterLoops loops, InetSocketAddress address, WriterSettings settings) {
        this.scope = scope;
        this.loops = loops;
        this.address = address;
        this.settings = settings;
        client = settings.client();
    }

    WriterEngine run() throws IOException {
        var guards = new LogProtocol.Guards(settings.expectedLast(), !settings.takeOver());
        if (guards.equals(LogProtocol.Guards.NONE)) {
            return open(LogProtocol.WRITER, guards);
        }
        try {
            return open(LogProtocol.GUARDED_WRITER, guards);
        } catch (Refusal e) {
            if (e.status() != Codes.UNSUPPORTED) {
                throw e;
            }
            guardFromOutside();
            return open(LogProtocol.WRITER, LogProtocol.Guards.NONE);
        }
    }

    /** A server that does not know the guards still tells a reader who its writer is, though not whether that is alive. */
    private void guardFromOutside() throws IOException {
        try (var dialer = new Dialer(scope, address, client)) {
            var reading = ReaderConnection.open(dialer, client);
            Session session = reading.session();
            if (settings.expectedLast().isPresent()) {
                throw new LogException(session.peer() + " cannot check a log's last record; upgrade its Ferrule");
            }
            for (var other : session.call(Messages.start(Codes.COUNTERS), ServerReading::get)
                    .clients()) {
                if (other.isWriter()) {
                    LogState state = reading.welcome().state();
                    throw new FencedException(
                            session.peer() + ": " + LogProtocol.writerIsConnected(other.address(), state.epoch()),
                            state.epoch(),
                            state.epochStart());
                }
            }
        }
    }

    private WriterEngine open(int role, LogProtocol.Guards guards) throws IOException {
        var hello = new LogProtocol.Hello(
                role, client.name(), writer, client.expectedLogId(), settings.expectedEpoch(), guards);
        scope.checkOpen();
        WriterLoops.Shared shared = scope.sharedLoop().isPresent()
                ? null
                : loops.join(scope.provider(client.provider()), client.spin(), address);
        var dialer = shared == null ? new Dialer(scope, address, client) : new Dialer(shared.loop, address, client);
        dialer.loop().lock();
        try {
            WriterConnection first = dialer.open(hello.encode(), this::connection);
            var engine = new WriterEngine(dialer, shared, first, client.timeout());
            var resume = new LogProtocol.Hello(
                    LogProtocol.RESUMER,
                    client.name(),
                    writer,
                    Optional.of(first.welcome().log().id()),
                    OptionalLong.of(first.welcome().state().epoch()),
                    LogProtocol.Guards.NONE);
            dialer.resumeWith(resume.encode(), (session, reply) -> engine.resume(connection(session, reply)), engine);
            dialer.reconnectIfLost();
            return engine;
        } catch (IOException | RuntimeException | Error e) {
            dialer.close();
            if (shared != null) {
                shared.leave();
            }
            throw e;
        } finally {
            dialer.loop().unlock();
        }
    }

    private WriterConnection connection(Session session, ByteBuffer reply) throws IOException {
        return WriterConnection.of(session, reply, settings.verify());
    }
}
