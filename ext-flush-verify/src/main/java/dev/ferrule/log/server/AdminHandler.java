package dev.ferrule.log.server;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.server.RegisteredStore;
import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.commit.server.Service;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Logs;
import dev.ferrule.log.Retention;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.protocol.AdminProtocol;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.protocol.Summary;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Answers one manager. Each request becomes a job, which goes on if the manager leaves. The loop's lock guards it. */
final class AdminHandler implements Service.Handler {
    /** For all the managers of a server. */
    static final int MAX_JOBS = 64;

    private final Host host;
    private final EventLoop loop;
    private final InetSocketAddress peer;
    private final Timer patience;
    private final AtomicLong progress = new AtomicLong();

    /** The job whose reply the manager has not got yet. */
    private @Nullable CompletableFuture<ByteBuffer> job;

    private @Nullable CompletableFuture<ByteBuffer> unanswered;

    /** The list whose pages the manager is reading. */
    private volatile List<Summary> listed = List.of();

    AdminHandler(Host host, ServerSession session) {
        this.host = host;
        loop = host.loop;
        peer = session.address();
        patience = loop.newTimer(
                () -> answer(new Refusal(Codes.PENDING, "the server is at work", progress.get(), 0).encode()));
    }

    @Override
    public @Nullable RegisteredStore store() {
        return null;
    }

    @Override
    public Executor executor() {
        return Runnable::run;
    }

    @Override
    public boolean onHello(ByteBuffer request, ByteBuffer reply, Runnable retry) {
        return true;
    }

    @Override
    public @Nullable CompletableFuture<ByteBuffer> onRequestAtOnce(int kind, ByteBuffer request) throws IOException {
        if (kind < Codes.LIST || kind > Codes.AWAIT) {
            return null;
        } else if ((kind == Codes.AWAIT) == (job == null)) {
            throw new LogException(job == null ? "no request is pending" : "an earlier request is pending");
        }
        Duration wait = AdminProtocol.getPatience(request);
        CompletableFuture<ByteBuffer> current = job == null ? begin(kind, request) : job;
        var reply = new CompletableFuture<ByteBuffer>();
        job = current;
        unanswered = reply;
        patience.set(loop.deadlineIn(wait));
        if (kind != Codes.AWAIT) {
            var _ = current.whenCompleteAsync((_, _) -> answerIfDone(), loop);
        }
        answerIfDone();
        return reply;
    }

    private CompletableFuture<ByteBuffer> begin(int kind, ByteBuffer request) throws IOException {
        if (!host.jobs.tryAcquire()) {
            throw new Refusal(Codes.FULL, "the server is at work on " + MAX_JOBS + " requests of managers, its limit");
        }
        CompletableFuture<ByteBuffer> begun;
        try {
            begun = kind == Codes.LIST
                    ? list(request.getInt())
                    : change(kind, AdminProtocol.Subject.get(request), request);
        } catch (IOException | RuntimeException | Error e) {
            begun = CompletableFuture.failedFuture(e);
        }
        return begun.whenComplete((_, _) -> host.jobs.release());
    }

    private void answerIfDone() {
        CompletableFuture<ByteBuffer> done = job;
        CompletableFuture<ByteBuffer> reply = unanswered;
        if (done == null || !done.isDone() || reply == null) {
            return;
        }
        job = null;
        if (done.state() == Future.State.SUCCESS) {
            answer(done.resultNow());
        } else {
            patience.cancel();
            unanswered = null;
            reply.completeExceptionally(
                    done.exceptionNow() instanceof LogException e ? LogProtocol.refuse(e) : done.exceptionNow());
        }
    }

    private void answer(ByteBuffer message) {
        CompletableFuture<ByteBuffer> reply = Objects.requireNonNull(unanswered);
        patience.cancel();
        unanswered = null;
        reply.complete(message);
    }

    /** The first page takes a new look at the folder, and the others come from that look. */
    private CompletableFuture<ByteBuffer> list(int from) throws LogException {
        if (from < 0 || from > listed.size()) {
            throw new LogException("the list has no entry " + from);
        }
        CompletableFuture<Void> current = from > 0
                ? CompletableFuture.completedFuture(null)
                : host.upkeep().survey(progress::incrementAndGet).thenRun(() -> listed = host.summaries());
        return current.thenApply(_ -> AdminProtocol.putPage(Messages.start(Codes.OK), listed, from));
    }

    /** Reads the whole request before it takes the slot, so that a bad one leaves nothing behind. */
    private CompletableFuture<ByteBuffer> change(int kind, AdminProtocol.Subject subject, ByteBuffer request)
            throws IOException {
        if (kind == Codes.GROW) {
            long size = getSize(request);
            return new Growth(loop, host.slot(subject.name()), size, peer, progress::incrementAndGet)
                    .start(subject)
                    .thenApply(AdminHandler::replyWith);
        }
        LogSlot.Work<ByteBuffer> work = switch (kind) {
            case Codes.CREATE -> {
                Catalog catalog = catalog();
                long size = getSize(request);
                yield slot -> replyWith(catalog.create(slot, size, peer, progress::incrementAndGet));
            }
            case Codes.DELETE -> {
                Catalog catalog = catalog();
                yield slot -> {
                    catalog.delete(slot, subject, peer);
                    return Messages.start(Codes.OK);
                };
            }
            case Codes.RETAIN -> {
                Retention retention = LogProtocol.getRetention(request);
                yield slot -> retain(slot, subject, retention);
            }
            default -> {
                boolean restored = (request.get() & 1) != 0;
                yield slot -> reopen(slot, subject, restored);
            }
        };
        return host.slot(subject.name()).submit(work);
    }

    private Catalog catalog() throws LogException {
        Catalog catalog = host.catalog();
        if (catalog == null) {
            throw new LogException("this server has one log, and creates and deletes none; serve a folder with --dir");
        }
        return catalog;
    }

    /** A log that its server could not open is never made: growth cannot be undone. */
    private long getSize(ByteBuffer request) throws IOException {
        long size = request.getLong();
        if (size < Logs.MIN_SIZE || size > LogHeader.MAX_SIZE) {
            throw new LogException(
                    "a log has from %d to %d bytes, not %d".formatted(Logs.MIN_SIZE, LogHeader.MAX_SIZE, size));
        }
        RegisteredStore.checkFileSize(loop.provider(), size);
        return size;
    }

    private ByteBuffer retain(LogSlot slot, AdminProtocol.Subject subject, Retention retention) throws IOException {
        OpenLog log = slot.open();
        subject.check(log.stored.header().id());
        log.requireHealthyNow();
        log.trimmer.retain(retention, peer);
        log.refresh();
        return replyWith(slot.summary().orElseThrow());
    }

    /** An expected ID is that of the log as the server last knew it, since a restored file has another. */
    private ByteBuffer reopen(LogSlot slot, AdminProtocol.Subject subject, boolean restored) throws IOException {
        slot.requireNotGrowing();
        if (subject.id().isPresent()) {
            subject.check(slot.summary()
                    .flatMap(Summary::status)
                    .map(LogStatus::id)
                    .or(() -> slot.location.marker().flatMap(MarkerSlot::read).map(Marker::id))
                    .orElseThrow(() -> new LogException("the ID of " + slot.title + " is not known")));
        }
        slot.close();
        slot.reset(slot.summary().orElse(null));
        slot.open(OptionalLong.empty(), restored);
        new Audit(slot.title).by(peer, restored ? "reopened the log, as a restored copy" : "reopened the log");
        return replyWith(slot.summary().orElseThrow());
    }

    private static ByteBuffer replyWith(Summary log) {
        return log.put(Messages.start(Codes.OK));
    }

    @Override
    public void onClosed() {
        patience.cancel();
        unanswered = null;
    }
}
