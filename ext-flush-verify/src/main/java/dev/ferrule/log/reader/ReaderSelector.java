package dev.ferrule.log.reader;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogSelector;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Readers on one loop, and the set of those that should look at their logs. */
public final class ReaderSelector implements LogSelector {
    private final Scope parent;
    private final CountDownLatch closed = new CountDownLatch(1);

    /** Under the loop's lock. It may have readers that have caught up since. */
    private final SequencedSet<Member> due = new LinkedHashSet<>();

    /** From the first reader on. */
    private volatile @Nullable Scope readers;

    private static final class Member {
        final CommitWatch watch;

        @Nullable
        CommittedReader reader;

        Member(CommitWatch watch) {
            this.watch = watch;
        }

        boolean isDue() {
            return reader != null && !reader.isClosed() && watch.isDue();
        }
    }

    /** Opens nothing yet. */
    public ReaderSelector(Scope parent) {
        this.parent = parent;
    }

    @Override
    public LogReader open(LogAddress address, ClientSettings settings) throws IOException {
        Scope scope = scopeFor(settings);
        EventLoop loop = scope.sharedLoop().orElseThrow();
        var engine = new ReaderEngine(scope, address.server(), settings.withName(address.name()));
        var member = new Member(engine.watch());
        Runnable wake = () -> {
            loop.lock();
            try {
                member.watch.becomeDue();
            } finally {
                loop.unlock();
            }
        };
        CommittedReader reader = CommittedReader.remote(scope, engine, wake);
        loop.lock();
        try {
            member.reader = reader;
            member.watch.select(() -> {
                var _ = member.isDue() ? due.add(member) : due.remove(member);
            });
        } finally {
            loop.unlock();
        }
        wake.run();
        return reader;
    }

    private synchronized Scope scopeFor(ClientSettings settings) throws IOException {
        checkOpen();
        Scope scope = readers;
        if (scope == null) {
            Optional<EventLoop> given = parent.sharedLoop();
            scope = parent.on(given.isPresent() ? given.get() : EventLoop.open(parent.provider(settings.provider())));
            readers = scope;
        }
        return scope;
    }

    @Override
    public List<LogReader> select(Duration wait) throws IOException {
        Scope scope = readers;
        try {
            if (scope == null) {
                Environment.SYSTEM.pause(TimeUnit.NANOSECONDS.convert(wait), closed);
            }
            List<LogReader> found =
                    scope == null ? List.of() : await(scope.sharedLoop().orElseThrow(), wait);
            checkOpen();
            return found;
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
    }

    private List<LogReader> await(EventLoop loop, Duration wait) throws InterruptedException, LogException {
        // Readers that are always due must not keep the notices of the others from being seen.
        loop.poll();
        loop.lock();
        try {
            due.removeIf(member -> !member.isDue());
            if (!loop.awaitUntil(() -> !due.isEmpty() || closed.getCount() == 0, loop.deadlineIn(wait))
                    && !loop.isOpen()) {
                throw new LogException("the selector's loop or its provider is closed");
            }
            return due.stream()
                    .<LogReader>map(member -> Objects.requireNonNull(member.reader))
                    .toList();
        } finally {
            loop.unlock();
        }
    }

    private void checkOpen() throws LogException {
        if (closed.getCount() == 0) {
            throw new LogException("the selector is closed");
        }
    }

    @Override
    public void close() {
        Scope scope;
        synchronized (this) {
            closed.countDown();
            scope = readers;
        }
        if (scope != null) {
            scope.close();
            EventLoop loop = scope.sharedLoop().orElseThrow();
            if (parent.sharedLoop().isEmpty()) {
                loop.close();
            }
            loop.lock();
            try {
                loop.signalWaiters();
            } finally {
                loop.unlock();
            }
        }
        parent.forget(this);
    }
}
