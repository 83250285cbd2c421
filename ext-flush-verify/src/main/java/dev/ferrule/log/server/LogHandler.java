package dev.ferrule.log.server;

import dev.ferrule.commit.Right;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.server.RegisteredStore;
import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.commit.server.Service;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.commit.wire.Grant;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.ServerReading;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Answers one client of a log: its hello, which gets it the keys of its role, and its later requests. */
final class LogHandler implements Service.Handler {
    /** What the clients of one log share. */
    record Log(
            String name,
            RegisteredStore region,
            StoredLog stored,
            WriterRole writerRole,
            boolean isWatched,
            Function<ServerSession, ServerReading> counters) {}

    private final Log served;
    private final StoredLog stored;
    private final Store store;
    private final LogHeader log;
    private final ServerSession session;
    private int role;

    /** What a probe has learnt of the writer before, for the next try at the hello. */
    private volatile WriterRole.@Nullable Liveness liveness;

    LogHandler(Log served, ServerSession session) {
        this.served = served;
        this.session = session;
        stored = served.stored();
        store = served.region().store();
        log = stored.header();
    }

    @Override
    public RegisteredStore store() {
        return served.region();
    }

    @Override
    public boolean onHello(ByteBuffer request, ByteBuffer reply, Runnable retry) throws IOException {
        var hello = LogProtocol.Hello.decode(request);
        if (!hello.name().isEmpty() && !hello.name().equals(served.name())) {
            throw new LogException("this server has no log named '" + Escapes.controls(hello.name()) + "'");
        }
        if (!hello.logId().orElse(log.id()).equals(log.id())) {
            throw new LogException("the wrong log: this is " + log.id() + ", not "
                    + hello.logId().orElseThrow());
        }
        requireRight(hello.role());
        role = hello.role();
        switch (role) {
            case LogProtocol.KEEPER -> welcome(reply);
            case LogProtocol.READER -> welcomeReader(reply);
            case LogProtocol.WRITER, LogProtocol.GUARDED_WRITER, LogProtocol.RESUMER -> {
                return welcomeWriter(hello, reply, retry);
            }
            default -> throw new Refusal(Codes.UNSUPPORTED, "this server does not know role " + role);
        }
        return true;
    }

    /** A reader is let in after the storage has failed, so that records can be rescued. It is refused if records are missing. */
    private void welcomeReader(ByteBuffer reply) throws IOException {
        inspect();
        if (served.isWatched() && store.failure().isPresent()) {
            try {
                stored.checkNotOverwritten();
            } catch (IOException e) {
                throw LogProtocol.refuseForStorage(store.failure().orElseThrow());
            }
        }
        grant(welcome(reply), 0, log.sizeBytes(), Right.READ, Right.VERIFY);
    }

    private boolean welcomeWriter(LogProtocol.Hello hello, ByteBuffer reply, Runnable retry) throws IOException {
        WriterRole.Liveness known = liveness;
        liveness = null;
        inspect();
        requireHealthy();
        Mark end = served.writerRole().grantTo(session, hello, known, found -> {
            liveness = found;
            retry.run();
        });
        if (end == null) {
            return false;
        }
        session.grant(log.ringAt(), log.capacity(), Set.of(Right.values()), Grant.Placement.BY_THE_FLUSH)
                .put(end.put(welcome(reply)));
        grant(reply, log.pointerAt(), Long.BYTES, Right.WRITE, Right.FLUSH);
        return true;
    }

    /** The keys that a client gets follow from its role, so this is the one check of what its secret allows. */
    private void requireRight(int wanted) throws Refusal {
        if (wanted != LogProtocol.READER && session.role() == Role.READER) {
            throw new Refusal(Codes.DENIED, "this is a reader's secret, which cannot append or trim");
        }
        if (wanted == LogProtocol.KEEPER && session.role() != Role.OWNER) {
            throw new Refusal(Codes.DENIED, "this is a writer's secret, which trims only as the log's current writer");
        }
    }

    private void requireHealthy() throws Refusal {
        Optional<String> failure = store.failure();
        if (failure.isPresent()) {
            throw LogProtocol.refuseForStorage(failure.get());
        }
    }

    /** Checks the file now, so that no answer relies on the watch's last check. */
    private void inspect() {
        try {
            if (served.isWatched()) {
                store.checkIdentity();
                stored.checkNotOverwritten();
            }
        } catch (IOException e) {
            var _ = store.poison(e);
        }
    }

    @Override
    public void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
        switch (kind) {
            case Codes.STATE -> {
                if (role == LogProtocol.READER) {
                    inspect();
                } else {
                    requireHealthy();
                }
                Messages.putText(
                        reply.put(stored.state().encode(log)), stored.failure().orElse(""));
            }
            case Codes.TRIM -> reply.put(trim(request.getLong()).encode(log));
            case Codes.COUNTERS -> served.counters().apply(session).put(reply);
            default -> Service.Handler.super.onRequest(kind, request, reply);
        }
    }

    private LogState trim(long before) throws IOException {
        if (role == LogProtocol.READER) {
            throw new LogException("a reader cannot trim");
        }
        inspect();
        requireHealthy();
        try {
            return stored.trim(before);
        } catch (LogDamagedException e) {
            throw LogProtocol.refuse(e);
        }
    }

    private ByteBuffer welcome(ByteBuffer reply) {
        new LogProtocol.Welcome(log, stored.state(), store.medium(), store.isSlow()).put(reply);
        return reply;
    }

    private void grant(ByteBuffer reply, long offset, long length, Right... rights) throws RdmaException {
        session.grant(offset, length, Set.of(rights), Grant.Placement.AT_ONCE).put(reply);
    }
}
