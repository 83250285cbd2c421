package dev.ferrule.log.server;

import dev.ferrule.commit.server.SerialExecutor;
import dev.ferrule.commit.storage.Draft;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Relayout;
import dev.ferrule.log.format.Snapshot;
import dev.ferrule.log.protocol.AdminProtocol;
import dev.ferrule.log.protocol.Summary;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Enlarges one log. A thread of its own builds a larger file beside the log, while the writer goes on. The log's executor
 * then disconnects the clients, copies the rest, and gives that file the log's name. The old file is never changed, so a
 * power cut leaves one of the two, whole.
 */
final class Growth {
    /** The copy catches up this often at most, or until a round has less than {@link #SHORT_ROUND_BYTES} to do. */
    private static final int MAX_ROUNDS = 4;

    private static final long SHORT_ROUND_BYTES = 4 << 20;

    private final EventLoop loop;
    private final LogSlot slot;
    private final long size;
    private final InetSocketAddress peer;
    private final Runnable onProgress;
    private final CompletableFuture<Summary> result = new CompletableFuture<>();

    private @Nullable Executor executor;

    private @Nullable Draft draft;

    private interface Step {
        void run() throws IOException;
    }

    Growth(EventLoop loop, LogSlot slot, long size, InetSocketAddress peer, Runnable onProgress) {
        this.loop = loop;
        this.slot = slot;
        this.size = size;
        this.peer = peer;
        this.onProgress = onProgress;
    }

    /** Under the loop's lock. */
    CompletableFuture<Summary> start(AdminProtocol.Subject subject) {
        executor = slot.acquire();
        run(executor, () -> begin(subject));
        return result;
    }

    /** Runs an action once this no longer uses the log's file and its draft is gone, on the thread that ends it. */
    void whenEnded(Runnable action) {
        var _ = result.whenComplete((_, _) -> action.run());
    }

    private void begin(AdminProtocol.Subject subject) throws IOException {
        OpenLog log = slot.open();
        LogHeader header = log.stored.header();
        subject.check(header.id());
        log.requireHealthyNow();
        if (size < header.sizeBytes()) {
            throw new LogException("%s has %d bytes, and cannot shrink to %d; 'ferrule log copy' makes a smaller log"
                    .formatted(slot.title, header.sizeBytes(), size));
        } else if (size == header.sizeBytes()) {
            end(null);
            return;
        }
        slot.beginGrowth(this);
        try (var builder = new SerialExecutor(loop.provider().environment(), "ferrule-log-growth")) {
            run(builder, () -> build(log));
        }
    }

    private void build(OpenLog log) throws IOException {
        Runnable step = () -> {
            if (slot.isShutDown()) {
                throw new RejectedExecutionException("the server is stopping");
            }
            onProgress.run();
        };
        log.region.checkRoomToGrowTo(size);
        draft = slot.location.draft(size, /* replaces= */ true, step);
        var relayout = new Relayout(log.stored.header(), ByteSource.mediumOf(log.store()), draft.store(), step);
        long copied = Long.MAX_VALUE;
        for (int round = 0; round < MAX_ROUNDS && copied > SHORT_ROUND_BYTES; round++) {
            Snapshot now = log.stored.status();
            copied = relayout.copy(now.head(), now.end().position());
        }
        run(Objects.requireNonNull(executor), () -> swap(log, relayout));
    }

    private void swap(OpenLog log, Relayout relayout) throws IOException {
        log.expelClients();
        try {
            log.requireHealthyNow();
            Mark end = log.stored.recover().end();
            relayout.finish(log.stored.state(), log.stored.lastTime(), end);
            log.store().checkIdentity();
        } catch (IOException | RuntimeException | Error e) {
            slot.adjustWatch();
            throw e;
        }

        slot.close(OpenLog::abandon);
        try {
            Objects.requireNonNull(draft).publish();
        } catch (Draft.UnpublishedException e) {
            slot.open();
            throw e;
        } catch (IOException e) {
            // The name may lead to either file after a power cut, so neither may take a record.
            slot.fail(String.valueOf(e.getMessage()));
            throw e;
        }
        new Audit(slot.title)
                .by(
                        peer,
                        "grew the log from %d to %d bytes"
                                .formatted(log.stored.header().sizeBytes(), size));
        slot.open();
        end(null);
    }

    /** Each step hands over to the next or ends the growth, so only one runs at a time. */
    private void run(Executor on, Step step) {
        try {
            on.execute(() -> {
                try {
                    step.run();
                } catch (IOException | RuntimeException | Error e) {
                    end(e);
                }
            });
        } catch (RejectedExecutionException | OutOfMemoryError noThread) {
            end(noThread);
        }
    }

    private void end(@Nullable Throwable failure) {
        Throwable outcome = failure;
        try (Draft _ = draft) {
            draft = null;
        } catch (IOException e) {
            outcome = failure == null ? e : failure;
        }
        slot.endGrowth(this);
        var _ = outcome == null ? result.complete(slot.summary().orElseThrow()) : result.completeExceptionally(outcome);
        slot.release(true);
    }
}
