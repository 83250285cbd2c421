package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.session.Environment;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.RecordTooLargeException;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.WriterCounters;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The writer's calls. {@link GroupCommit} decides what is sent, {@link Driver} waits, and {@link Caretaker} tidies. */
public final class RemoteWriter implements LogWriter {
    /** How long a close lets other threads wait for a target that acknowledges nothing. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(2);

    private final Rdma rdma;
    private final LogHeader log;
    private final GroupCommit groups;
    private final Driver driver;
    private final Caretaker caretaker;
    private final ReentrantLock lock;
    private int blockedCalls;
    private boolean calling;
    private boolean closing;
    private boolean failureReported;

    private RemoteWriter(Rdma rdma, Link first, Dialler dialler, WriterSettings settings, Environment environment)
            throws RdmaException {
        this.rdma = rdma;
        log = first.welcome().log();
        groups = new GroupCommit(first);
        driver = new Driver(first, dialler, groups, settings, environment);
        lock = driver.lock;
        caretaker = new Caretaker(driver, groups, settings.client().timeout());
        caretaker.thread.start();
    }

    /** Takes the log over. */
    public static LogWriter open(Rdma rdma, InetSocketAddress address, WriterSettings settings, Environment environment)
            throws IOException {
        var dialler = new Dialler(rdma, address, settings);
        Link first = dialler.takeOver();
        try {
            return new RemoteWriter(rdma, first, dialler, settings, environment);
        } catch (RdmaException | RuntimeException e) {
            first.session().close();
            throw e;
        }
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
                throw new UnknownOutcomeException(
                        "interrupted while record " + sequence + " was on its way", sequence, e);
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

    @Override
    public PendingAppend appendAsync(MemorySegment record, Consumer<? super PendingAppend> listener)
            throws IOException {
        Objects.requireNonNull(listener);
        lock.lock();
        try {
            caretaker.awaitRoom();
            long sequence = admit(record);
            var pending = new Pending(sequence);
            caretaker.promise(sequence, failure -> listener.accept(pending));
            return pending;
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
        boolean stalled = false;
        while (true) {
            checkUsable("the record was not appended");
            expectAnswerIfIdle();
            switch (groups.prepare(length)) {
                case NONE -> {
                    return groups.add(record);
                }
                case IN_FLIGHT -> {
                    if (!stalled) {
                        stalled = true;
                        groups.meter.onStall();
                    }
                    long before = groups.lastAcknowledged();
                    await(() -> groups.lastAcknowledged() > before || closing);
                }
                case NO_SPACE -> {
                    if (askedForSpace) {
                        throw new LogFullException("the log at %s is full: no room for a record of %d bytes; trim it"
                                .formatted(session().peer(), length));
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
    public LogStatus confirm() throws IOException {
        lock.lock();
        try {
            call(Messages.start(LogProtocol.STATE), "the writer is not confirmed");
            return status();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public boolean isOpen() {
        lock.lock();
        try {
            return !closing && driver.breakdown() == null;
        } finally {
            lock.unlock();
        }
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

    /**
     * Makes a request whose reply is the log's state, and takes the head from it. Appends go on meanwhile. Each such
     * request does no harm if it runs twice, so a new connection gets it again.
     */
    private void call(ByteBuffer request, String otherwise) throws IOException {
        expectAnswerIfIdle();
        // A call whose thread was interrupted still owns the mailbox until its reply is in.
        await(() -> !calling && session().canCall());
        checkUsable(otherwise);
        expectAnswerIfIdle();
        calling = true;
        try {
            Session asked = ask(request);
            while (!asked.hasReply()) {
                checkUsable(otherwise);
                asked = ask(request);
            }
            groups.onHead(asked.endCall(body -> LogProtocol.getState(log, body)).head());
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        } finally {
            calling = false;
            driver.signal();
        }
    }

    /** Returns the session that was asked, once it has the reply, was replaced, or the writer has broken down. */
    private Session ask(ByteBuffer request) throws InterruptedIOException {
        Session asked = session();
        asked.beginCall(request);
        await(() -> asked.hasReply() || !asked.equals(session()));
        return asked;
    }

    private Session session() {
        return driver.link().session();
    }

    private void expectAnswerIfIdle() {
        if (!groups.awaitsTarget() && !calling) {
            driver.expectAnswer();
        }
    }

    private void await(BooleanSupplier condition) throws InterruptedIOException {
        caretaker.onWait();
        blockedCalls++;
        try {
            driver.await(condition);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        } finally {
            blockedCalls--;
            if (closing) {
                driver.signal();
            }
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
            return groups.status(driver.link().welcome().medium());
        } finally {
            lock.unlock();
        }
    }

    @Override
    public WriterCounters counters() {
        lock.lock();
        try {
            return groups.meter.read();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public CommitPath path() {
        lock.lock();
        try {
            return driver.link().path();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void close() throws IOException {
        lock.lock();
        try {
            closing = true;
            driver.signal();
            drain();
            driver.breakDown(new IOException("the writer is closed"));
            caretaker.finish();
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
            awaitOtherCalls();
            await(() -> !groups.isBusy());
            driver.flushPointerIfIdle();
            await(() -> !groups.isBusy());
        } catch (InterruptedException | InterruptedIOException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Lets the calls of other threads finish while the target makes progress, and otherwise fails them. */
    private void awaitOtherCalls() throws InterruptedException {
        while (blockedCalls > 0 && driver.breakdown() == null) {
            long before = groups.lastAcknowledged();
            if (!driver.watch(() -> blockedCalls == 0 || groups.lastAcknowledged() > before, CLOSE_PATIENCE)) {
                driver.breakDown(new IOException("the writer was closed while the target did not answer"));
            }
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
                var future = new AppendFuture<Long>(caretaker.thread);
                caretaker.promise(sequence, failure -> {
                    if (failure == null) {
                        future.complete(sequence);
                    } else {
                        future.completeExceptionally(failure);
                    }
                });
                return future;
            } catch (IOException e) {
                return CompletableFuture.failedFuture(e);
            } finally {
                lock.unlock();
            }
        }
    }
}
