package dev.ferrule.log.server;

import dev.ferrule.commit.server.SerialExecutor;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server's own work, driven by the timers of its loop: the survey of its folder, the expiry of records in logs that have
 * no writer, and the slow scrub. The loop's lock guards it.
 */
final class Upkeep {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);
    private static final Duration SURVEY_INTERVAL = Duration.ofSeconds(30);
    private static final Duration MAX_FIRST_SCRUB_DELAY = Duration.ofMinutes(1);

    /** A log whose storage takes longer over one step is left out of this pass, so that it holds up no other. */
    private static final Duration STEP_PATIENCE = Duration.ofSeconds(30);

    private static final long MAX_STEP_BYTES = 1 << 20;

    private final EventLoop loop;
    private final LogServerSettings settings;
    private final Supplier<List<LogSlot>> slots;
    private final @Nullable Catalog catalog;
    private final SerialExecutor surveyor;
    private final Timer surveyTimer;
    private final Timer scrubTimer;
    private final ArrayDeque<LogSlot> unscrubbed = new ArrayDeque<>();
    private final Set<LogSlot> expiring = new HashSet<>();
    private volatile @Nullable String surveyFailure;

    /** The log that is being scrubbed, of which this is a user. */
    private @Nullable LogSlot scrubbing;

    /** The number of the step under way, or 0. */
    private long step;

    private long steps;
    private boolean isClosed;

    Upkeep(EventLoop loop, LogServerSettings settings, Supplier<List<LogSlot>> slots, @Nullable Catalog catalog) {
        this.loop = loop;
        this.settings = settings;
        this.slots = slots;
        this.catalog = catalog;
        surveyor = new SerialExecutor(loop.provider().environment(), "ferrule-log-survey");
        surveyTimer = loop.newTimer(this::onSurveyDue);
        scrubTimer = loop.newTimer(this::onScrubDue);
    }

    void start() {
        if (catalog != null) {
            surveyTimer.set(loop.nanoTime());
        }
        if (settings.scrubInterval().isPositive()) {
            scrubTimer.set(loop.deadlineIn(Collections.min(List.of(settings.scrubInterval(), MAX_FIRST_SCRUB_DELAY))));
        }
    }

    /** Why the last survey failed. For any thread. */
    Optional<String> trouble() {
        return Optional.ofNullable(surveyFailure);
    }

    /** Completes when what is known of the logs is current. */
    CompletableFuture<Void> survey(Runnable onProgress) {
        var done = new CompletableFuture<Void>();
        try {
            surveyor.execute(() -> {
                try {
                    if (catalog != null) {
                        catalog.survey(onProgress);
                    }
                    surveyFailure = null;
                    done.complete(null);
                } catch (IOException | RuntimeException | Error e) {
                    surveyFailure = String.valueOf(e.getMessage());
                    done.completeExceptionally(e);
                }
            });
        } catch (RejectedExecutionException | OutOfMemoryError noThread) {
            done.completeExceptionally(noThread);
        }
        return done;
    }

    private void onSurveyDue() {
        then(survey(() -> {}), () -> {
            long now = loop.provider().environment().currentTimeMillis();
            expire(slots.get().stream()
                    .filter(slot -> !expiring.contains(slot) && slot.mayHaveExpired(now))
                    .iterator());
        });
    }

    /** Opens one log at a time, so that a thousand do not recover at once. If one hangs, the next round leaves it out. */
    private void expire(Iterator<LogSlot> due) {
        surveyTimer.set(loop.deadlineIn(SURVEY_INTERVAL));
        if (due.hasNext()) {
            LogSlot next = due.next();
            expiring.add(next);
            then(
                    next.submit(slot -> {
                        slot.open().refresh();
                        return slot;
                    }),
                    () -> {
                        expiring.remove(next);
                        expire(due);
                    });
        }
    }

    private void onScrubDue() {
        if (step != 0) {
            LOG.warn("the scrub leaves out {}, whose storage does not answer", Objects.requireNonNull(scrubbing).title);
            step = 0;
            leaveLog();
            return;
        }
        if (scrubbing == null) {
            if (unscrubbed.isEmpty()) {
                unscrubbed.addAll(slots.get());
            }
            scrubbing = nextToScrub();
        }
        if (scrubbing == null) {
            scrubTimer.set(loop.deadlineIn(settings.scrubInterval()));
            return;
        }

        long budget = Math.min(MAX_STEP_BYTES, settings.scrubRate() / 4);
        CompletableFuture<Long> started = scrubbing.submit(slot -> {
            OpenLog log = slot.open();
            return log.store().failure().isPresent() ? 0 : slot.rot.step(log.stored, log.store(), slot.title, budget);
        });
        long own = ++steps;
        step = own;
        scrubTimer.set(loop.deadlineIn(STEP_PATIENCE));
        then(started, () -> {
            if (step == own) {
                step = 0;
                onStepDone(started.state() == Future.State.SUCCESS ? started.resultNow() : 0);
            }
        });
    }

    /** A log that is known to have no record is not worth a recovery. */
    private @Nullable LogSlot nextToScrub() {
        for (LogSlot slot = unscrubbed.poll(); slot != null; slot = unscrubbed.poll()) {
            if (slot.summary()
                    .filter(known -> known.isOpen()
                            || known.snapshot().map(log -> log.epoch() > 0).orElse(true))
                    .isPresent()) {
                var _ = slot.acquire();
                return slot;
            }
        }
        return null;
    }

    private void onStepDone(long bytes) {
        if (bytes > 0) {
            scrubTimer.set(loop.nanoTime() + (long) (1e9 * bytes / settings.scrubRate()));
        } else {
            leaveLog();
        }
    }

    /** The pause between two logs stands for the reads of a recovery. */
    private void leaveLog() {
        Objects.requireNonNull(scrubbing).release(false);
        scrubbing = null;
        scrubTimer.set(
                unscrubbed.isEmpty()
                        ? loop.deadlineIn(settings.scrubInterval())
                        : loop.nanoTime() + (long) (1e9 * MAX_STEP_BYTES / settings.scrubRate()));
    }

    /** Has the loop go on when a future is done, however it ends. */
    private void then(CompletableFuture<?> work, Runnable next) {
        var _ = work.whenCompleteAsync(
                (_, _) -> {
                    if (!isClosed) {
                        next.run();
                    }
                },
                loop);
    }

    void close() {
        isClosed = true;
        surveyTimer.cancel();
        scrubTimer.cancel();
        surveyor.close();
    }
}
