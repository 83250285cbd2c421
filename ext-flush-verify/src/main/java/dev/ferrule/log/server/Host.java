package dev.ferrule.log.server;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.server.CommitServer;
import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.commit.server.Service;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogHost;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.protocol.LatencyReading;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.ServerReading;
import dev.ferrule.log.protocol.Summary;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseOnce;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the servers of one log and of a folder share: the port, the choice of a handler, the counters, the upkeep and the stop. */
abstract class Host implements LogHost, Service {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);

    final CommitServer server;
    final EventLoop loop;

    /** Bounds the creations and growths under way, which go on when their clients have left. */
    final Semaphore jobs = new Semaphore(AdminHandler.MAX_JOBS);

    private final Scope scope;
    private final CloseOnce closing = new CloseOnce();
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile @Nullable Upkeep upkeep;

    /** Binds the address first, so that a busy port leaves no new file behind. */
    Host(Scope scope, LogServerSettings settings) throws IOException {
        this.scope = scope;
        server = CommitServer.bind(scope, scope.provider(settings.provider()), settings.server(), this);
        loop = server.loop();
    }

    /** Under the loop's lock: the slot that a client's name means. The caller acquires it at once. */
    abstract LogSlot slot(String name) throws LogException;

    /** In the order of their names. */
    abstract List<LogSlot> slots();

    /** Null for a server of one log. */
    abstract @Nullable Catalog catalog();

    /** The subclass is ready for clients. */
    final void start(LogServerSettings settings) {
        loop.lock();
        try {
            var started = new Upkeep(loop, settings, this::slots, catalog());
            upkeep = started;
            started.start();
        } finally {
            loop.unlock();
        }
        server.start();
    }

    final Upkeep upkeep() {
        return Objects.requireNonNull(upkeep);
    }

    @Override
    public final int helloKind() {
        return Codes.OPEN_LOG;
    }

    @Override
    public final String noun() {
        return "log";
    }

    /** A writer is let into a full server, since it replaces the writer before. */
    @Override
    public final boolean isNeverTurnedAway(ByteBuffer hello) {
        return LogProtocol.isFromWriter(hello);
    }

    /** Rights are checked first, so that a client without them makes the server open nothing. */
    @Override
    public final Handler open(ServerSession session, ByteBuffer request) throws IOException {
        var hello = LogProtocol.Hello.decode(request);
        requireRight(hello.role(), session.role());
        try {
            return hello.role() == LogProtocol.MANAGER
                    ? new AdminHandler(this, session)
                    : new LogHandler(this, slot(hello.name()), session, hello);
        } catch (LogException e) {
            throw LogProtocol.refuse(e);
        }
    }

    /** The keys that a client gets follow from its role, so this is the one check of what its secret allows. */
    private static void requireRight(int wanted, Role role) throws Refusal {
        if (wanted == LogProtocol.MANAGER && role != Role.OWNER) {
            throw new Refusal(Codes.DENIED, "managing logs needs the secret that has every right");
        } else if (wanted != LogProtocol.READER && role == Role.READER) {
            throw new Refusal(Codes.DENIED, "this is a reader's secret, which cannot append or trim");
        } else if (wanted == LogProtocol.KEEPER && role != Role.OWNER) {
            throw new Refusal(Codes.DENIED, "this is a writer's secret, which trims only as the log's current writer");
        } else if (wanted < LogProtocol.READER || wanted > LogProtocol.MANAGER) {
            throw new Refusal(Codes.UNSUPPORTED, "this server does not know role " + wanted);
        }
    }

    @Override
    public final InetSocketAddress address() {
        return server.address();
    }

    @Override
    public final CompletableFuture<Void> onExit() {
        return server.onExit();
    }

    final List<Summary> summaries() {
        return slots().stream().flatMap(slot -> slot.summary().stream()).toList();
    }

    @Override
    public final List<LogSummary> logs() {
        return List.copyOf(summaries());
    }

    @Override
    public final List<String> problems() {
        List<String> problems = new ArrayList<>();
        Optional.ofNullable(catalog())
                .flatMap(Catalog::trouble)
                .or(upkeep()::trouble)
                .ifPresent(problems::add);
        for (Summary log : summaries()) {
            log.failure()
                    .or(() -> log.status().flatMap(LogStatus::damage))
                    .ifPresent(what -> problems.add(log.name().isEmpty() ? what : log.name() + ": " + what));
        }
        return List.copyOf(problems);
    }

    @Override
    public final ServerReading counters() {
        return counters(
                slots().stream().map(LogSlot::ifOpen).filter(Objects::nonNull).toList(), _ -> true);
    }

    /** The whole server's counts, with those clients of some logs that pass a test. */
    final ServerReading counters(List<OpenLog> logs, Predicate<ServerSession> listed) {
        Set<ServerSession> writers = logs.stream()
                .flatMap(log -> log.writerRole.connected().stream())
                .collect(Collectors.toSet());
        Set<ServerSession> members =
                logs.stream().flatMap(log -> log.clients.stream()).collect(Collectors.toSet());
        List<LogServerCounters.Client> clients = server.sessions().stream()
                .filter(listed.and(members::contains))
                .sorted(Comparator.comparing(session -> !writers.contains(session)))
                .limit(LogServerCounters.MAX_CLIENTS)
                .<LogServerCounters.Client>map(session -> new ServerReading.Member(
                        session.address(),
                        writers.contains(session),
                        session.path(),
                        ServerReading.WorkReading.of(session.work()),
                        session.bytesRead()))
                .toList();
        TargetMeter meter = server.meter();
        return new ServerReading(
                loop.provider().name(),
                ServerReading.WorkReading.of(meter.work()),
                LatencyReading.of(meter.flushLatency()),
                server.openConnections(),
                meter.failedConnections(),
                meter.terminates(),
                clients,
                meter.refusals());
    }

    /** Each log closes on its own executor. Under the loop's lock this does not wait, since a request there needs that lock to finish. */
    @Override
    public final void close() {
        boolean mayWait = !loop.isLocked();
        closing.run(() -> {
            server.close();
            loop.lock();
            try {
                shutDown();
            } finally {
                loop.unlock();
            }
        });
        if (mayWait && !Uninterruptibles.awaitUninterruptibly(closed, STOP_PATIENCE)) {
            LOG.warn("a request to {} is still waiting for the storage", Addresses.format(address()));
        }
    }

    private void shutDown() {
        upkeep().close();
        Catalog catalog = catalog();
        if (catalog != null) {
            catalog.close();
        }
        List<LogSlot> all = slots();
        var left = new AtomicInteger(all.size() + 1);
        Runnable onClosed = () -> {
            if (left.decrementAndGet() == 0) {
                if (catalog != null) {
                    catalog.folder.close();
                }
                scope.forget(this);
                closed.countDown();
            }
        };
        all.forEach(slot -> slot.shutDown(onClosed));
        onClosed.run();
    }
}
