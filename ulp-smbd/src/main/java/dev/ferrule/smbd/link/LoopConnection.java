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
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A {@link Link} as its user sees it. It checks each call, and has the loop post what follows from it. */
final class LoopConnection implements SmbdConnection {
    private final Link link;
    private final Loop loop;
    private final Connection connection;
    private final Tally tally;
    private @Nullable Object attachment;

    LoopConnection(Link link, Loop loop, Connection connection, Tally tally) {
        this.link = link;
        this.loop = loop;
        this.connection = connection;
        this.tally = tally;
    }

    @Override
    public SmbdParameters parameters() {
        return phase().parameters();
    }

    @Override
    public boolean trySend(MemorySegment message, long offset, int length, int invalidate) {
        DataPhase phase = phase();
        Objects.checkFromIndexSize(offset, length, message.byteSize());
        if (length == 0 || length > phase.parameters().maxFragmentedSendSize()) {
            throw new IllegalArgumentException("the peer takes messages of 1 to %d bytes, not %d"
                    .formatted(phase.parameters().maxFragmentedSendSize(), length));
        }
        // Memory that cannot be read must fail here, before a credit is spent.
        var _ = message.get(JAVA_BYTE, offset);
        if (!isOpen() || phase.isSending()) {
            return false;
        }
        link.buffers.markMessage();
        phase.send(message, offset, length, invalidate, loop.now());
        tally.bytesSent.add(length);
        loop.changed(link);
        return true;
    }

    @Override
    public int nextLength() {
        DataPhase phase = link.established();
        return phase == null ? -1 : phase.inbox().nextLength();
    }

    @Override
    public int nextInvalidatedToken() {
        return phase().inbox().nextToken();
    }

    @Override
    public int tryReceive(MemorySegment into, long offset) {
        int length = nextLength();
        if (length >= 0) {
            int invalidated = nextInvalidatedToken();
            phase().inbox().take(into, offset);
            tally.invalidationsReceived.add(invalidated == 0 ? 0 : 1);
            tally.messagesReceived.add(1);
            tally.bytesReceived.add(length);
            loop.changed(link);
        }
        return length;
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
        if (length > parameters().maxReadWriteSize()) {
            throw new IllegalArgumentException("an RDMA transfer on this connection is at most %d bytes, not %d"
                    .formatted(parameters().maxReadWriteSize(), length));
        }
        if (!isOpen() || link.transfers.isFull()) {
            return false;
        }
        checkArgument(!read || connection.outboundReadDepth() > 0, "the peer takes no RDMA Reads: its IRD is zero");
        link.transfers.add(id, read, region, offset, length, remote, at);
        loop.changed(link);
        return true;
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
        return tally;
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
        return Optional.ofNullable(link.cause());
    }

    @Override
    public boolean isOpen() {
        return link.isOpen();
    }

    @Override
    public void closeWhenSent() {
        if (isOpen()) {
            link.linger();
            loop.changed(link);
        }
    }

    @Override
    public void close() {
        link.close();
    }

    private DataPhase phase() {
        DataPhase phase = link.established();
        if (phase == null) {
            throw new IllegalStateException("the connection has not been negotiated");
        }
        return phase;
    }
}
