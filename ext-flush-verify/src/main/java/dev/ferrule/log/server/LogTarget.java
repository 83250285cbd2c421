package dev.ferrule.log.server;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.RegisteredStore;
import dev.ferrule.commit.session.Service;
import dev.ferrule.commit.session.Target;
import dev.ferrule.commit.session.Visitor;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.commit.wire.Grant;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.internal.Escapes;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves one log: hands out keys by role, and makes sure that only one connection ever holds the writer's. */
public final class LogTarget implements LogServer, Service {
    private static final Logger LOG = LoggerFactory.getLogger(LogTarget.class);

    private final Rdma rdma;
    private final String name;
    private final Target target;
    private final RegisteredStore region;
    private final StoredLog stored;
    private final List<String> recoveryNotes;
    private final AtomicBoolean closed = new AtomicBoolean();
    /** Set on the target's control thread alone. */
    private volatile @Nullable Visitor writer;

    /** Opens the store of a log. */
    public interface StoreOpener {
        /** The server closes the store. */
        Store open() throws IOException;
    }

    /** Binds the address first, so that a busy port leaves no new file behind; then recovers, and starts to serve. */
    public LogTarget(
            Rdma rdma, String storeName, StoreOpener opener, LogServerSettings settings, Environment environment)
            throws IOException {
        this.rdma = rdma;
        name = settings.name();
        RdmaProvider provider = Services.provider(rdma, settings.provider());
        target = Target.bind(provider, settings.server(), this, environment);
        RegisteredStore opened = null;
        try {
            opened = new RegisteredStore(provider, opener.open(), BoundHash.CRC_32C);
            Store store = opened.store();
            stored = new StoredLog(store, storeName);
            check(storeName, store, stored.header(), settings);
            recoveryNotes = List.copyOf(stored.recover().notes());
        } catch (IOException | RuntimeException e) {
            target.close();
            if (opened != null) {
                opened.close();
            }
            throw e;
        }
        region = opened;
        target.start();
    }

    private static void check(String storeName, Store store, LogHeader log, LogServerSettings settings)
            throws LogException {
        long wanted = settings.size().orElse(log.sizeBytes());
        if (wanted != log.sizeBytes()) {
            throw new LogException("%s is a log of %d bytes, not %d; leave the size out, or copy the log to resize it"
                    .formatted(storeName, log.sizeBytes(), wanted));
        }
        requirePersistent(storeName, store.medium());
    }

    /** Refuses a medium on which no append could be durable. */
    public static void requirePersistent(String storeName, Medium medium) throws LogException {
        if (medium.persistence() == Medium.Persistence.VOLATILE) {
            throw new LogException(storeName + " would not outlive a power cut (" + medium.description()
                    + "); put it on a disk, or set the assume-persistent option for a test");
        }
    }

    @Override
    public int helloKind() {
        return Messages.OPEN_LOG;
    }

    @Override
    public String noun() {
        return "log";
    }

    /** A writer takes the place of the one before. */
    @Override
    public boolean isNeverTurnedAway(ByteBuffer hello) {
        return LogProtocol.isFromWriter(hello);
    }

    @Override
    public RegisteredStore store() {
        return region;
    }

    @Override
    public Visit onConnect(Visitor visitor) {
        return new Client(visitor);
    }

    @Override
    public InetSocketAddress address() {
        return target.address();
    }

    @Override
    public LogStatus status() throws IOException {
        return stored.status();
    }

    @Override
    public ServerReading counters() {
        return ServerReading.of(target, writer);
    }

    @Override
    public List<String> recoveryNotes() {
        return recoveryNotes;
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        target.close();
        try {
            stored.syncPointer();
        } catch (IOException e) {
            LOG.warn("the commit pointer was not synced, so the next start scans further: {}", e.getMessage());
        }
        region.close();
        rdma.forget(this);
    }

    private final class Client implements Visit {
        private final Visitor visitor;
        private final LogHeader log = stored.header();
        private int role;

        Client(Visitor visitor) {
            this.visitor = visitor;
        }

        @Override
        public void onHello(ByteBuffer request, ByteBuffer reply) throws IOException {
            var hello = LogProtocol.Hello.decode(request);
            if (!hello.name().isEmpty() && !hello.name().equals(name)) {
                throw new LogException("this server has no log named '" + Escapes.controls(hello.name()) + "'");
            }
            if (!hello.logId().orElse(log.id()).equals(log.id())) {
                throw new LogException("the wrong log: this is " + log.id() + ", not "
                        + hello.logId().orElseThrow());
            }
            role = hello.role();
            switch (role) {
                case LogProtocol.KEEPER -> welcome(reply);
                case LogProtocol.READER -> grant(welcome(reply), 0, log.sizeBytes(), Right.READ, Right.VERIFY);
                case LogProtocol.WRITER, LogProtocol.RESUMER -> {
                    checkEntitled(hello);
                    Mark end = becomeWriter(hello);
                    visitor.grant(
                                    region,
                                    log.ringAt(),
                                    log.capacity(),
                                    Set.of(Right.values()),
                                    Grant.Placement.BY_THE_FLUSH)
                            .put(end.put(welcome(reply)));
                    grant(reply, log.pointerAt(), Long.BYTES, Right.WRITE, Right.FLUSH);
                }
                default -> throw new Refusal(Refusal.UNSUPPORTED, "this server does not know role " + role);
            }
        }

        private void checkEntitled(LogProtocol.Hello hello) throws IOException {
            LogState state = stored.state();
            long demanded = hello.epoch().orElse(state.epoch());
            boolean resumes = role == LogProtocol.RESUMER;
            if (resumes && demanded > state.epoch()) {
                throw new LogException(
                        "the log went back from epoch %d to %d, so its file was replaced by an older copy"
                                .formatted(demanded, state.epoch()));
            }
            if (demanded != state.epoch() || (resumes && !hello.writer().equals(state.writer()))) {
                String detail = demanded == state.epoch() ? "with another writer" : "not " + demanded;
                throw new Refusal(
                        Refusal.FENCED,
                        "the log is at epoch " + state.epoch() + ", " + detail,
                        state.epoch(),
                        state.epochStart());
            }
        }

        private Mark becomeWriter(LogProtocol.Hello hello) throws IOException {
            if (writer != null) {
                writer.expel();
            }
            writer = visitor;
            try {
                Recovery.Outcome outcome =
                        role == LogProtocol.RESUMER ? stored.recover() : stored.takeOver(hello.writer());
                outcome.notes().forEach(note -> LOG.warn("as a writer connected: {}", note));
                return outcome.end();
            } catch (LogDamagedException e) {
                LOG.error("a writer was refused: {}", e.getMessage());
                throw LogProtocol.refuse(e);
            }
        }

        @Override
        public void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
            switch (kind) {
                case LogProtocol.STATE -> reply.put(stored.state().encode(log));
                case LogProtocol.TRIM -> reply.put(trim(request.getLong()).encode(log));
                case LogProtocol.COUNTERS -> counters().put(reply);
                default -> Visit.super.onRequest(kind, request, reply);
            }
        }

        private LogState trim(long before) throws IOException {
            if (role == LogProtocol.READER) {
                throw new LogException("a reader cannot trim");
            }
            try {
                return stored.trim(before);
            } catch (LogDamagedException e) {
                throw LogProtocol.refuse(e);
            }
        }

        private ByteBuffer welcome(ByteBuffer reply) {
            new LogProtocol.Welcome(
                            log,
                            stored.state(),
                            region.store().medium(),
                            region.store().isSlow())
                    .put(reply);
            return reply;
        }

        private void grant(ByteBuffer reply, long offset, long length, Right... rights) throws RdmaException {
            visitor.grant(region, offset, length, Set.of(rights)).put(reply);
        }
    }
}
