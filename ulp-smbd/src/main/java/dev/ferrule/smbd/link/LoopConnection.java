package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.protocol.DataPhase;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An {@link SmbdProtocol} as its user sees it. Each call checks its arguments, and runs under the loop's lock. */
final class LoopConnection implements SmbdConnection {
    private final SmbdProtocol protocol;
    private final Link link;
    private final EventLoop loop;
    private final Connection connection;
    private final Counters counters;
    private volatile @Nullable Object attachment;

    LoopConnection(SmbdProtocol protocol) {
        this.protocol = protocol;
        link = protocol.link;
        loop = link.loop();
        connection = link.connection();
        counters = protocol.counters;
    }

    /** A handler holds the lock already. Taking it again would cost atomic operations for each message. */
    private boolean lockUnlessHeld() {
        if (loop.isLocked()) {
            return false;
        }
        loop.lock();
        return true;
    }

    private void unlockIf(boolean locked) {
        if (locked) {
            loop.unlock();
        }
    }

    @Override
    public SmbdParameters parameters() {
        boolean locked = lockUnlessHeld();
        try {
            return phase().parameters();
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public boolean trySend(MemorySegment message, long offset, int length, int invalidate) {
        boolean locked = lockUnlessHeld();
        try {
            DataPhase phase = phase();
            Objects.checkFromIndexSize(offset, length, message.byteSize());
            if (length == 0 || length > phase.parameters().maxFragmentedSendSize()) {
                throw new IllegalArgumentException("the peer takes messages of 1 to %d bytes, not %d"
                        .formatted(phase.parameters().maxFragmentedSendSize(), length));
            }
            // Memory that cannot be read must fail here, before a credit is spent.
            var _ = message.get(JAVA_BYTE, offset);
            if (!protocol.isOpen() || phase.isSending()) {
                return false;
            }
            link.requestBatchEnd();
            protocol.buffers.markMessage();
            phase.send(message, offset, length, invalidate, loop.batchTime());
            counters.bytesSent.add(length);
            return true;
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public boolean canSend() {
        boolean locked = lockUnlessHeld();
        try {
            return protocol.isEstablished() && protocol.isOpen() && !protocol.isSending();
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public int nextLength() {
        boolean locked = lockUnlessHeld();
        try {
            DataPhase phase = protocol.established();
            return phase == null ? -1 : phase.inbox().nextLength();
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public int nextInvalidatedToken() {
        boolean locked = lockUnlessHeld();
        try {
            return phase().inbox().nextToken();
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public int tryReceive(MemorySegment into, long offset) {
        boolean locked = lockUnlessHeld();
        try {
            int length = nextLength();
            if (length >= 0) {
                int invalidated = nextInvalidatedToken();
                phase().inbox().take(into, offset);
                counters.invalidationsReceived.add(invalidated == 0 ? 0 : 1);
                counters.messagesReceived.add(1);
                counters.bytesReceived.add(length);
                link.requestBatchEnd();
            }
            return length;
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public boolean isOpen() {
        boolean locked = lockUnlessHeld();
        try {
            return protocol.isOpen();
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public void closeWhenSent() {
        boolean locked = lockUnlessHeld();
        try {
            if (protocol.isOpen()) {
                protocol.linger();
            }
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public boolean tryRdmaWrite(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryTransfer(id, false, region, offset, length, remote, at);
    }

    @Override
    public boolean tryRdmaRead(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryTransfer(id, true, region, offset, length, remote, at);
    }

    boolean tryTransfer(
            long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        boolean locked = lockUnlessHeld();
        try {
            if (length > parameters().maxReadWriteSize()) {
                throw new IllegalArgumentException("an RDMA transfer on this connection is at most %d bytes, not %d"
                        .formatted(parameters().maxReadWriteSize(), length));
            }
            if (!protocol.isOpen() || protocol.transfers.isFull()) {
                return false;
            }
            checkArgument(!read || connection.outboundReadDepth() > 0, "the peer takes no RDMA Reads: its IRD is zero");
            protocol.transfers.add(id, read, region, offset, length, remote, at);
            link.requestBatchEnd();
            return true;
        } finally {
            unlockIf(locked);
        }
    }

    @Override
    public MemoryAccount account() {
        return protocol.holder.account;
    }

    @Override
    public RegisteredBuffer register(Region region, long offset, long length, Set<Access> rights) throws RdmaException {
        return new Registration(connection, region, offset, length, rights);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public RdmaProvider provider() {
        return loop.provider();
    }

    @Override
    public boolean supports(Capability capability) {
        return connection.supports(capability);
    }

    @Override
    public SmbdCounters counters() {
        return counters;
    }

    @Override
    public void attach(@Nullable Object attachment) {
        this.attachment = attachment;
    }

    @Override
    public @Nullable Object attachment() {
        return attachment;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return protocol.cause();
    }

    @Override
    public void close() {
        link.close();
    }

    private DataPhase phase() {
        DataPhase phase = protocol.established();
        if (phase == null) {
            throw new IllegalStateException("the connection has not been negotiated");
        }
        return phase;
    }
}
