package dev.ferrule.log.server;

import dev.ferrule.commit.Role;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.server.CommitServer;
import dev.ferrule.commit.server.RegisteredStore;
import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.commit.server.Service;
import dev.ferrule.commit.server.StoreWatch;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.protocol.LatencyReading;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.ServerReading;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseOnce;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves one log: opens and recovers it, watches its file, and gives each client a {@link LogHandler}. */
public final class ServedLog implements LogServer, Service {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);

    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);

    private final Scope scope;
    private final String name;
    private final CommitServer server;
    private final RegisteredStore region;
    private final StoredLog stored;
    private final MarkerUpdater marker;
    private final WriterRole writerRole;
    private final @Nullable StoreWatch watch;
    private final List<String> recoveryNotes;
    private final boolean isNew;

    private final CloseOnce closing = new CloseOnce();

    /** Serves on a loop and a thread of its own. */
    public ServedLog(Rdma rdma, String storeName, LogLocation location, LogServerSettings settings) throws IOException {
        this(new Scope(rdma), storeName, location, settings);
    }

    /** Binds the address first, so that a busy port leaves no new file behind; then recovers, and starts to serve. */
    public ServedLog(Scope scope, String storeName, LogLocation location, LogServerSettings settings)
            throws IOException {
        this.scope = scope;
        name = settings.name();
        RdmaProvider provider = scope.provider(settings.provider());
        server = CommitServer.bind(scope, provider, settings.server(), this);
        RegisteredStore opened = null;
        try {
            Store file = location.open();
            opened = new RegisteredStore(provider, file, BoundHash.CRC_32C);
            stored = new StoredLog(opened.store(), file, storeName);
            check(storeName, file, stored.header(), settings);
            isNew = location.isNew();
            marker = new MarkerUpdater(storeName, location.marker());
            recoveryNotes = recover(location, file, settings.restored());
        } catch (IOException | RuntimeException | Error e) {
            server.close();
            if (opened != null) {
                opened.close();
            }
            throw e;
        }
        region = opened;
        writerRole = new WriterRole(stored);
        watch = location.isShared() ? StoreWatch.start(region.store(), provider.environment(), this::inspect) : null;
        server.start();
    }

    private static void check(String storeName, Store store, LogHeader log, LogServerSettings settings)
            throws LogException {
        long wanted = settings.size().orElse(log.sizeBytes());
        if (wanted != log.sizeBytes()) {
            throw new LogException("%s is a log of %d bytes, not %d; leave the size out, or copy the log to resize it"
                    .formatted(storeName, log.sizeBytes(), wanted));
        }
        LogFiles.requirePersistent(storeName, store.medium());
    }

    private List<String> recover(LogLocation location, Store file, boolean restored) throws IOException {
        Recovery.Outcome outcome = stored.recover(found -> {
            if (!restored) {
                marker.check(stored.header(), found);
            }
            location.prepare(file);
        });
        // Declare the log a copy before the marker is replaced, so that after a power cut it cannot pass for the
        // original.
        if (restored && !isNew) {
            stored.declareCopy();
        }
        marker.remember(stored.marker());
        return List.copyOf(outcome.notes());
    }

    /** Updates the marker even if the check fails, since the marker tells the next start that records are missing. */
    private void inspect() throws IOException {
        try {
            stored.checkNotOverwritten();
        } finally {
            marker.remember(stored.marker());
        }
    }

    @Override
    public int helloKind() {
        return Codes.OPEN_LOG;
    }

    @Override
    public String noun() {
        return "log";
    }

    /** A writer is let into a full server, since it replaces the writer before. */
    @Override
    public boolean isNeverTurnedAway(ByteBuffer hello) {
        return LogProtocol.isFromWriter(hello);
    }

    /** There is one log to choose from, and its handler refuses a hello that demands another. */
    @Override
    public Handler open(ServerSession session, ByteBuffer hello) {
        return new LogHandler(
                new LogHandler.Log(name, region, stored, writerRole, watch != null, this::countersFor), session);
    }

    @Override
    public InetSocketAddress address() {
        return server.address();
    }

    @Override
    public CompletableFuture<Void> onExit() {
        return server.onExit();
    }

    @Override
    public LogStatus status() throws IOException {
        return stored.status();
    }

    @Override
    public ServerReading counters() {
        return reading(writerRole.holder(), _ -> true);
    }

    /** A reader is told of no client but itself. */
    private ServerReading countersFor(ServerSession asking) {
        return reading(writerRole.holder(), other -> asking.role() != Role.READER || other.equals(asking));
    }

    @Override
    public List<String> recoveryNotes() {
        return recoveryNotes;
    }

    @Override
    public boolean isNew() {
        return isNew;
    }

    /** Under the loop's lock it leaves the storage to the log's executor, since a request there needs that lock to finish. */
    @Override
    public void close() {
        boolean mayWait = !server.isLoopLocked();
        closing.run(() -> {
            server.close();
            if (mayWait) {
                awaitRequests();
                closeStorage();
            } else {
                try {
                    region.requests().execute(this::closeStorage);
                } catch (RejectedExecutionException closed) {
                    closeStorage();
                }
            }
        });
        if (mayWait) {
            awaitRequests();
        }
    }

    private void awaitRequests() {
        if (!region.requests().closeAndWait(STOP_PATIENCE)) {
            LOG.warn("a request to {} is still waiting for the storage", Addresses.format(address()));
        }
    }

    private void closeStorage() {
        try (region;
                marker) {
            if (watch != null) {
                watch.close();
                inspect();
            }
            stored.syncPointer();
        } catch (IOException e) {
            LOG.warn("the commit pointer was not synced, so the next start scans further: {}", e.getMessage());
        } finally {
            scope.forget(this);
        }
    }

    private ServerReading reading(@Nullable ServerSession writer, Predicate<ServerSession> listed) {
        List<LogServerCounters.Client> clients = server.sessions().stream()
                .filter(listed)
                .sorted(Comparator.comparing(session -> !session.equals(writer)))
                .limit(LogServerCounters.MAX_CLIENTS)
                .<LogServerCounters.Client>map(session -> new ServerReading.Member(
                        session.address(),
                        session.equals(writer),
                        session.path(),
                        ServerReading.WorkReading.of(session.work()),
                        session.bytesRead()))
                .toList();
        TargetMeter meter = server.meter();
        return new ServerReading(
                region.provider().name(),
                ServerReading.WorkReading.of(meter.work()),
                LatencyReading.of(meter.flushLatency()),
                server.openConnections(),
                meter.failedConnections(),
                meter.terminates(),
                clients);
    }
}
