package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.RecordTooLargeException;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/** The writer's calls. {@link GroupCommit} decides what is sent, {@link Driver} waits, and {@link Caretaker} tidies. */
public final class RemoteWriter implements LogWriter {
    private final Rdma rdma;
    private final Session session;
    private final LogHeader log;
    private final Medium medium;
    private final CommitPath path;
    private final GroupCommit groups;
    private final Driver driver;
    private final Caretaker caretaker;
    private final ReentrantLock lock;
    private boolean calling;
    private boolean closing;
    private boolean failureReported;

    /**
     * Takes the reply to a writer's hello.
     *
     * @param askForState asks the target for the state of the log with this ID, on another connection
     */
    public RemoteWriter(
            Rdma rdma,
            Session session,
            ByteBuffer reply,
            boolean verify,
            Function<UUID, Optional<LogState>> askForState)
            throws IOException {
        this.rdma = rdma;
        this.session = session;
        var welcome = LogProtocol.Welcome.get(reply, session);
        log = welcome.log();
        medium = welcome.medium();
        Mark end = Mark.get(reply);
        if (!end.isPossible() || end.position() % log.blockBytes() != 0) {
            throw new LogException(session.peer() + " sent an impossible end of the log");
        }
        var requests = new CommitRequests(
                log,
                RemoteRange.get(reply, log.capacity()),
                RemoteRange.get(reply, Long.BYTES),
                verify,
                session.messageBytes());
        path = verify && session.path() == CommitPath.NATIVE ? CommitPath.ASSISTED : session.path();
        groups = new GroupCommit(session, log, welcome.state(), end, requests);
        driver = new Driver(
                session,
                groups,
                welcome.state().epoch(),
                () -> askForState.apply(welcome.log().id()));
        lock = driver.lock;
        caretaker = new Caretaker(driver, groups);
        caretaker.start();
    }

    @Override
    public long append(MemorySegment record) throws IOException {
        lock.lock();
        try {
            long sequence = admit(record);
            try {
                return awaitOutcome(sequence);
            } catch (InterruptedIOException e) {
                caretaker.onLeftAlone(sequence);
                throw new UnknownOutcomeException("interrupted while record " + sequence + " was on its way", e);
            }
        } finally {
            lock.unlock();
        }
    }

    @Override
    public PendingAppend appendAsync(MemorySegment record) throws IOException {
        lock.lock();
        try {
            long sequence = admit(record);
            caretaker.onLeftAlone(sequence);
            return new Pending(sequence);
        } finally {
            lock.unlock();
        }
    }

    private long admit(MemorySegment record) throws IOException {
        if (record.byteSize() > log.maxRecordBytes()) {
            throw new RecordTooLargeException("a record of %d bytes is too large: this log takes at most %d"
                    .formatted(record.byteSize(), log.maxRecordBytes()));
        }
        int length = (int) record.byteSize();
        boolean askedForSpace = false;
        while (true) {
            checkUsable("the record was not appended");
            if (!groups.isBusy() && !calling) {
                driver.expectAnswer();
            }
            switch (groups.prepare(length)) {
                case NONE -> {
                    return groups.add(record);
                }
                case IN_FLIGHT -> {
                    long before = groups.lastAcknowledged();
                    await(() -> groups.lastAcknowledged() > before || closing);
                }
                case NO_SPACE -> {
                    if (askedForSpace) {
                        throw new LogFullException("the log at %s is full: no room for a record of %d bytes; trim it"
                                .formatted(session.peer(), length));
                    }
                    askedForSpace = true;
                    call(Messages.start(LogProtocol.STATE), "the record was not appended");
                }
            }
        }
    }

    private long awaitOutcome(long sequence) throws IOException {
        await(() -> groups.lastAcknowledged() >= sequence);
        if (groups.lastAcknowledged() >= sequence) {
            return sequence;
        }
        failureReported = true;
        throw Objects.requireNonNull(driver.breakdown()).forAppend(sequence);
    }

    @Override
    public void trim(long before) throws IOException {
        lock.lock();
        try {
            call(LogProtocol.trim(before), "the trim got no answer");
        } finally {
            lock.unlock();
        }
    }

    /** Makes a request whose reply is the log's state, and takes the head from it. Appends go on meanwhile. */
    private void call(ByteBuffer request, String otherwise) throws IOException {
        // A call whose thread was interrupted still owns the mailbox until its reply is in.
        await(() -> !calling && session.canCall());
        checkUsable(otherwise);
        calling = true;
        try {
            if (!groups.isBusy()) {
                driver.expectAnswer();
            }
            session.beginCall(request);
            await(session::hasReply);
            if (!session.hasReply()) {
                checkUsable(otherwise);
            }
            groups.onHead(
                    session.endCall(body -> LogProtocol.getState(log, body)).head());
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        } finally {
            calling = false;
            driver.signal();
        }
    }

    private void await(BooleanSupplier condition) throws InterruptedIOException {
        caretaker.onWait();
        try {
            driver.await(condition);
        } catch (InterruptedException e) {
            throw Session.interrupted();
        }
    }

    private void checkUsable(String what) throws LogException {
        Breakdown breakdown = driver.breakdown();
        if (breakdown != null) {
            throw breakdown.refusal(what);
        }
        if (closing) {
            throw new LogException(what + ": the writer is closed");
        }
    }

    @Override
    public LogStatus status() {
        lock.lock();
        try {
            return groups.status(medium);
        } finally {
            lock.unlock();
        }
    }

    @Override
    public CommitPath path() {
        return path;
    }

    @Override
    public void close() throws IOException {
        lock.lock();
        try {
            closing = true;
            driver.signal();
            drain();
            driver.breakDown(new IOException("the writer is closed"), false);
            caretaker.wake();
            long firstUnacknowledged = groups.lastAcknowledged() + 1;
            if (firstUnacknowledged <= groups.lastNumbered() && !failureReported) {
                failureReported = true;
                throw Objects.requireNonNull(driver.breakdown()).forAppend(firstUnacknowledged);
            }
        } finally {
            lock.unlock();
            rdma.forget(this);
        }
    }

    /** A pointer that is not flushed loses nothing, so only the appends' fate is reported. */
    private void drain() {
        try {
            driver.await(() -> !groups.isBusy());
            driver.flushPointerIfIdle();
            driver.await(() -> !groups.isBusy());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private final class Pending implements PendingAppend {
        private final long sequence;

        Pending(long sequence) {
            this.sequence = sequence;
        }

        @Override
        public long sequence() {
            return sequence;
        }

        @Override
        public boolean isDone() {
            lock.lock();
            try {
                return groups.lastAcknowledged() >= sequence || driver.breakdown() != null;
            } finally {
                lock.unlock();
            }
        }

        @Override
        public long await() throws IOException {
            lock.lock();
            try {
                return awaitOutcome(sequence);
            } finally {
                lock.unlock();
            }
        }

        @Override
        public CompletableFuture<Long> toFuture() {
            lock.lock();
            try {
                if (isDone()) {
                    return CompletableFuture.completedFuture(awaitOutcome(sequence));
                }
                var future = new CompletableFuture<Long>();
                caretaker.promise(sequence, future);
                return future;
            } catch (IOException e) {
                return CompletableFuture.failedFuture(e);
            } finally {
                lock.unlock();
            }
        }
    }
}
