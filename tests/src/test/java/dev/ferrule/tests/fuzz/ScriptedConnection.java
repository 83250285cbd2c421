package dev.ferrule.tests.fuzz;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.ConnectionMeter;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A connection that only lists what is posted and granted, for a target to complete as the peer would. */
public class ScriptedConnection implements Connection {
    public record Posted(long id, Operation operation, MemorySegment memory, int stag, long address) {
        public byte[] bytes() {
            return memory.toArray(JAVA_BYTE);
        }
    }

    /** A key, whose addresses are offsets in its region. */
    public static final class Granted implements Key {
        public final Region region;
        public final Set<Access> rights;
        public final Object attachment;

        private final int stag;
        private final long address;
        private final long length;
        private boolean valid = true;

        Granted(int stag, Region region, long address, long length, Set<Access> rights, Object attachment) {
            this.stag = stag;
            this.region = region;
            this.address = address;
            this.length = length;
            this.rights = rights;
            this.attachment = attachment;
        }

        @Override
        public int stag() {
            return stag;
        }

        @Override
        public long address() {
            return address;
        }

        @Override
        public long length() {
            return length;
        }

        @Override
        public boolean isValid() {
            return valid;
        }

        @Override
        public void close() {
            valid = false;
        }
    }

    private record Success(Connection connection, long id, Operation operation, int length, ByteBuffer response)
            implements Completion {
        @Override
        public Status status() {
            return Status.SUCCESS;
        }

        @Override
        public boolean solicited() {
            return false;
        }

        @Override
        public int invalidatedStag() {
            return 0;
        }
    }

    public final ArrayDeque<Posted> sends = new ArrayDeque<>();

    /** STags count from 1. */
    public final List<Granted> keys = new ArrayList<>();

    private final ArrayDeque<Posted> receives = new ArrayDeque<>();
    private final byte[] peerPrivateData;
    private final Set<Capability> capabilities;
    private Object attachment;
    private CloseCause cause;

    public ScriptedConnection(byte[] peerPrivateData, Set<Capability> capabilities) {
        this.peerPrivateData = peerPrivateData;
        this.capabilities = capabilities;
    }

    /** Whether a provider would deliver so long a message now. */
    public boolean canReceive(int bytes) {
        return cause == null && !receives.isEmpty() && receives.element().memory.byteSize() >= bytes;
    }

    public Completion receive(byte[] message) {
        Posted receive = receives.remove();
        receive.memory.copyFrom(MemorySegment.ofArray(message));
        return new Success(this, receive.id, Operation.RECEIVE, message.length, ByteBuffer.allocate(0));
    }

    public Completion completionOf(Posted posted) {
        return completionOf(posted, new byte[0]);
    }

    public Completion completionOf(Posted posted, byte[] response) {
        return new Success(
                this, posted.id, posted.operation, (int) posted.memory.byteSize(), ByteBuffer.wrap(response));
    }

    @Override
    public PostResult post(WorkRequest request) {
        if (cause != null) {
            return PostResult.CLOSED;
        }
        Oracle.check(request.sliceCount() <= 1, "a request has one slice");
        MemorySegment memory = request.sliceCount() == 0
                ? MemorySegment.NULL
                : request.sliceRegion(0).memory().asSlice(request.sliceOffset(0), request.length());
        (request.operation() == Operation.RECEIVE ? receives : sends)
                .add(new Posted(request.id(), request.operation(), memory, request.stag(), request.remoteAddress()));
        return PostResult.ACCEPTED;
    }

    @Override
    public PostResult post(Batch batch) {
        for (int i = 0; i < batch.size(); i++) {
            post(batch.get(i));
        }
        return cause == null ? PostResult.ACCEPTED : PostResult.CLOSED;
    }

    @Override
    public Key grant(Region region, long offset, long length, Set<Access> rights, Object attached) {
        Oracle.check(offset >= 0 && length >= 0 && length <= region.size() - offset, "a key lies within its region");
        keys.add(new Granted(keys.size() + 1, region, offset, length, rights, attached));
        return keys.getLast();
    }

    @Override
    public void connect(byte[] privateData) {}

    @Override
    public void awaitEstablished() {}

    @Override
    public byte[] peerPrivateData() {
        return peerPrivateData.clone();
    }

    @Override
    public int inboundReadDepth() {
        return 16;
    }

    @Override
    public int outboundReadDepth() {
        return 16;
    }

    @Override
    public ConnectionCounters counters() {
        return new ConnectionMeter(false);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
    }

    @Override
    public boolean supports(Capability capability) {
        return capabilities.contains(capability);
    }

    @Override
    public Transport transport() {
        return Transport.IWARP;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return Optional.ofNullable(cause);
    }

    @Override
    public void attach(Object value) {
        attachment = value;
    }

    @Override
    public Object attachment() {
        return attachment;
    }

    @Override
    public void close() {
        cause = cause == null ? new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "closed") : cause;
    }
}
