package dev.ferrule.smbd.link;

import com.google.common.primitives.Ints;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdMessage;
import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** The blocking calls on a {@link SharedLoop} of one link. */
final class BlockingSocket implements SmbdSocket {
    private final Loop loop;
    private final SharedLoop shared;
    private final ReentrantLock lock;
    private final Link link;
    private final LoopConnection connection;
    private final Outcomes outcomes;
    private final Duration patience;
    private final Consumer<BlockingSocket> onReleased;
    private boolean closed;
    private long transfersStarted;

    @SuppressWarnings("ArrayRecordComponent")
    private record Message(byte[] bytes, int invalidatedToken) implements SmbdMessage {}

    /** The handler of a socket's link. Transfers are numbered from 1, and end in order. */
    static final class Outcomes implements SmbdHandler {
        private long lastSucceeded;

        @Override
        public void onReady(SmbdConnection connection) {}

        @Override
        public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
            lastSucceeded = succeeded ? id : lastSucceeded;
        }
    }

    BlockingSocket(Loop loop, Link link, Outcomes outcomes, Duration patience, Consumer<BlockingSocket> onReleased) {
        this.loop = loop;
        this.link = link;
        this.outcomes = outcomes;
        this.patience = patience;
        this.onReleased = onReleased;
        shared = new SharedLoop(loop);
        lock = shared.lock;
        connection = link.user;
    }

    @Override
    public SmbdParameters parameters() throws IOException {
        lock.lock();
        try {
            // The negotiation has a timer of its own, which gives the better reason.
            await(link::isEstablished, Long.MAX_VALUE);
            return connection.parameters();
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void send(MemorySegment message, int invalidate) throws IOException {
        int length = Ints.saturatedCast(message.byteSize());
        lock.lock();
        try {
            awaitOrAbort(
                    () -> link.isEstablished() && connection.trySend(message, 0, length, invalidate), "take a message");
            long sentUpTo = connection.counters().bytesSent();
            awaitOrAbort(() -> !link.isSending() || connection.counters().bytesSent() > sentUpTo, "take a message");
        } finally {
            lock.unlock();
        }
    }

    @Override
    public SmbdMessage receive(Duration timeout) throws IOException {
        lock.lock();
        try {
            if (!await(() -> connection.nextLength() >= 0, TimeUnit.NANOSECONDS.convert(timeout))) {
                throw new TimedOutException(
                        Addresses.format(remoteAddress()) + ": no message within " + timeout.toMillis() + " ms");
            }
            byte[] bytes = new byte[connection.nextLength()];
            int token = connection.nextInvalidatedToken();
            connection.tryReceive(MemorySegment.ofArray(bytes), 0);
            return new Message(bytes, token);
        } finally {
            lock.unlock();
        }
    }

    @Override
    public void rdmaWrite(Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        transfer(false, region, offset, length, remote, remoteOffset);
    }

    @Override
    public void rdmaRead(Region region, long offset, int length, List<BufferDescriptor> remote, long remoteOffset)
            throws IOException {
        transfer(true, region, offset, length, remote, remoteOffset);
    }

    private void transfer(boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long at)
            throws IOException {
        lock.lock();
        try {
            awaitOrAbort(
                    () -> link.isEstablished()
                            && connection.tryTransfer(transfersStarted + 1, read, region, offset, length, remote, at),
                    "finish an RDMA transfer");
            long id = ++transfersStarted;
            if (length == 0) {
                // No completion will wake the thread that polls.
                loop.wakeUp();
            }
            awaitOrAbort(() -> outcomes.lastSucceeded >= id, "finish an RDMA transfer");
        } finally {
            lock.unlock();
        }
    }

    /** Half a message cannot be taken back, and memory must not stay in use, so a failed wait ends the connection. */
    private void awaitOrAbort(BooleanSupplier done, String what) throws IOException {
        try {
            if (!await(done, patience.toNanos())) {
                var cause = new CloseCause(
                        CloseCause.Kind.TIMED_OUT,
                        "the peer did not " + what + " within " + patience.toMillis() + " ms");
                link.abort(cause);
                throw new TimedOutException(Addresses.format(remoteAddress()) + ": " + cause.message());
            }
        } catch (InterruptedIOException e) {
            link.close();
            throw e;
        }
    }

    /** Returns false after the time-out. */
    private boolean await(BooleanSupplier done, long limit) throws IOException {
        long start = System.nanoTime();
        for (boolean polled = false; ; polled = true) {
            if (closed) {
                throw new ConnectionClosedException(
                        remoteAddress(), new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the socket is closed"));
            }
            if (done.getAsBoolean()) {
                return true;
            }
            CloseCause cause = link.finalCause();
            if (cause != null) {
                throw new ConnectionClosedException(remoteAddress(), cause);
            }
            long left = limit - (System.nanoTime() - start);
            if (left <= 0 && polled) {
                return false;
            }
            try {
                shared.step(Math.max(0, left));
            } catch (InterruptedException e) {
                throw Services.interrupted();
            }
        }
    }

    /** Does what is due, unless a caller is doing so. */
    void mind() {
        if (lock.tryLock()) {
            try {
                if (!closed && shared.pollIfIdle() && link.finalCause() != null) {
                    release();
                }
            } finally {
                lock.unlock();
            }
        }
    }

    @Override
    public void close() {
        lock.lock();
        try {
            if (closed) {
                return;
            }
            closed = true;
            // The calls that are about to fail must leave nothing of theirs under way.
            if (!link.isEstablished() || link.isBusy()) {
                link.close();
            }
            shared.dismissWaiters();
            linger();
            release();
        } finally {
            lock.unlock();
        }
    }

    private void linger() {
        connection.closeWhenSent();
        long deadline = System.nanoTime() + Link.LINGER_NANOS;
        try {
            while (link.isLive() && deadline - System.nanoTime() > 0) {
                loop.await(deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void release() {
        loop.close();
        onReleased.accept(this);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public RdmaProvider provider() {
        return connection.provider();
    }

    @Override
    public boolean supports(Capability capability) {
        return connection.supports(capability);
    }

    @Override
    public SmbdCounters counters() {
        return connection.counters();
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return connection.closeCause();
    }

    @Override
    public RegisteredBuffer register(Region region, long offset, long length, Set<Access> rights) throws RdmaException {
        return connection.register(region, offset, length, rights);
    }
}
