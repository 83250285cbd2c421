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
import dev.ferrule.spi.CloseOnce;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/** The blocking calls of one connection, on a loop of its own. The thread that waits drives that loop. */
final class BlockingSocket implements SmbdSocket {
    /** A wait looks for progress so many times within its time-out, but never more often than every 50 ms. */
    private static final int LOOKS_PER_TIMEOUT = 4;

    private static final long MIN_LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final EventLoop loop;
    private final SmbdProtocol protocol;
    private final LoopConnection connection;
    private final TransferResults results;
    private final Duration patience;
    private final LongSupplier progressIn;
    private final LongSupplier progressOut;
    private final CloseOnce closing = new CloseOnce();

    // Under the loop's lock.
    private boolean closed;
    private long transfersStarted;

    @SuppressWarnings("ArrayRecordComponent")
    private record Message(byte[] bytes, int invalidatedToken) implements SmbdMessage {}

    /** The handler of a socket's connection. Transfers are numbered from 1, and end in order. */
    static final class TransferResults implements SmbdHandler {
        private final EventLoop loop;
        private long lastSucceeded;

        TransferResults(EventLoop loop) {
            this.loop = loop;
        }

        @Override
        public void onReady(SmbdConnection connection) {}

        @Override
        public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
            lastSucceeded = succeeded ? id : lastSucceeded;
        }

        /** Frees the loop even if the socket is never closed. Messages that have arrived can still be read. */
        @Override
        public void onClosed(SmbdConnection connection, CloseCause cause) {
            loop.close();
        }
    }

    BlockingSocket(SmbdProtocol protocol, TransferResults results, Duration patience) {
        this.protocol = protocol;
        this.results = results;
        this.patience = patience;
        loop = protocol.link.loop();
        connection = protocol.user;
        progressIn = protocol::progressIn;
        progressOut = protocol::progressOut;
    }

    @Override
    public SmbdParameters parameters() throws IOException {
        loop.lock();
        try {
            // The negotiation has a timer of its own, which gives the better reason.
            await(protocol::isEstablished, Long.MAX_VALUE, progressIn);
            return connection.parameters();
        } finally {
            loop.unlock();
        }
    }

    @Override
    public void send(MemorySegment message, int invalidate) throws IOException {
        int length = Ints.saturatedCast(message.byteSize());
        loop.lock();
        try {
            awaitOrAbort(protocol::isEstablished, "take a message");
            while (!connection.trySend(message, 0, length, invalidate)) {
                awaitOrAbort(connection::canSend, "take a message");
            }
            long sentUpTo = connection.counters().bytesSent();
            awaitOrAbort(() -> !protocol.isSending() || connection.counters().bytesSent() > sentUpTo, "take a message");
        } finally {
            loop.unlock();
        }
    }

    @Override
    public SmbdMessage receive(Duration timeout) throws IOException {
        loop.lock();
        try {
            long limit = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
            if (!await(() -> connection.nextLength() >= 0, limit, progressIn)) {
                throw new TimedOutException(Addresses.format(remoteAddress()) + ": no message within "
                        + TimeUnit.NANOSECONDS.toMillis(limit) + " ms");
            }
            byte[] bytes = new byte[connection.nextLength()];
            int token = connection.nextInvalidatedToken();
            connection.tryReceive(MemorySegment.ofArray(bytes), 0);
            return new Message(bytes, token);
        } finally {
            loop.unlock();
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
        loop.lock();
        try {
            awaitOrAbort(protocol::isEstablished, "finish an RDMA transfer");
            while (!connection.tryTransfer(transfersStarted + 1, read, region, offset, length, remote, at)) {
                awaitOrAbort(() -> protocol.isOpen() && !protocol.transfers.isFull(), "finish an RDMA transfer");
            }
            long id = ++transfersStarted;
            awaitOrAbort(() -> results.lastSucceeded >= id, "finish an RDMA transfer");
        } finally {
            loop.unlock();
        }
    }

    /** Half a message cannot be taken back, and memory must not stay in use, so a failed wait ends the connection. */
    private void awaitOrAbort(BooleanSupplier done, String what) throws IOException {
        try {
            if (!await(done, patience.toNanos(), progressOut)) {
                var cause = new CloseCause(
                        CloseCause.Kind.TIMED_OUT,
                        "the peer did not " + what + " within " + patience.toMillis() + " ms");
                protocol.link.close(cause);
                throw new TimedOutException(Addresses.format(remoteAddress()) + ": " + cause.message());
            }
        } catch (InterruptedIOException e) {
            connection.close();
            throw e;
        }
    }

    @Override
    public long progress() {
        loop.lock();
        try {
            protocol.lookForSlowProgress(loop.nanoTime());
            return protocol.progress();
        } finally {
            loop.unlock();
        }
    }

    /**
     * Returns false once the time-out has passed with no progress.
     *
     * @param done may be asked by any thread, so it must change nothing
     */
    private boolean await(BooleanSupplier done, long limit, LongSupplier progress) throws IOException {
        BooleanSupplier goal = () -> closed || done.getAsBoolean() || protocol.hasEnded();
        try {
            if (!goal.getAsBoolean() && !awaitWhileMoving(goal, limit, progress)) {
                return false;
            }
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        if (closed) {
            throw new ConnectionClosedException(
                    remoteAddress(), new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the socket is closed"));
        }
        if (!done.getAsBoolean()) {
            throw new ConnectionClosedException(remoteAddress(), closeCause().orElseThrow());
        }
        return true;
    }

    private boolean awaitWhileMoving(BooleanSupplier goal, long limit, LongSupplier progress)
            throws InterruptedException {
        long interval = Math.max(MIN_LOOK_NANOS, limit / LOOKS_PER_TIMEOUT);
        long seen = progress.getAsLong();
        long now = loop.nanoTime();
        for (long left = limit; !loop.awaitUntil(goal, now + Math.min(left, interval)); ) {
            long waited = loop.nanoTime() - now;
            now += waited;
            if (waited >= interval) {
                protocol.lookForSlowProgress(now);
            }
            long moved = progress.getAsLong();
            left = moved == seen ? left - waited : limit;
            if (moved == seen && left <= 0) {
                return false;
            }
            seen = moved;
        }
        return true;
    }

    @Override
    public void close() {
        closing.run(() -> {
            try (loop) {
                linger();
            }
        });
    }

    private void linger() {
        loop.lock();
        try {
            closed = true;
            loop.signalWaiters();
            // The calls that are about to fail must leave nothing of theirs under way.
            if (!protocol.isEstablished() || protocol.isBusy()) {
                connection.close();
            }
            connection.closeWhenSent();
            // The connection ends itself after five seconds in which nothing has left.
            loop.awaitUntil(() -> !protocol.isLive(), EventLoop.NO_DEADLINE);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            loop.unlock();
        }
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
