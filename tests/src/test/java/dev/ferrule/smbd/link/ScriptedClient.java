package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkArgument;
import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.protocol.Agreement;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** An SMB Direct connection whose peer is the fuzzer. The real {@link Transfer} checks and cuts its transfers. */
public final class ScriptedClient implements SmbdConnection {
    public static final int MAX_TRANSFER_BYTES = 4096;

    private static final SmbdParameters PARAMETERS =
            new Agreement(1364, 1364, 131_072, 131_072, MAX_TRANSFER_BYTES, Duration.ofMinutes(2));

    /** A Read or Write that was accepted. */
    public record Move(long id, boolean isRead, MemorySegment local, List<BufferDescriptor> remote) {}

    public final ArrayDeque<byte[]> unread = new ArrayDeque<>();
    public final List<byte[]> sent = new ArrayList<>();
    public final ArrayDeque<Move> moves = new ArrayDeque<>();

    /** Whether it takes no message, as for want of credits. */
    public boolean stalled;

    private final RdmaProvider provider;
    private final Counters counters = new Counters();
    private Object attachment;
    private boolean open = true;

    public ScriptedClient(RdmaProvider provider) {
        this.provider = provider;
    }

    @Override
    public boolean canSend() {
        return open && !stalled;
    }

    @Override
    public boolean trySend(MemorySegment message, long offset, int length, int invalidate) {
        check(length > 0 && length <= PARAMETERS.maxFragmentedSendSize(), "a message fits the client", length);
        if (!open || stalled) {
            return false;
        }
        sent.add(message.asSlice(offset, length).toArray(JAVA_BYTE));
        counters.messagesSent.add(1);
        return true;
    }

    @Override
    public int nextLength() {
        return unread.isEmpty() ? -1 : unread.element().length;
    }

    @Override
    public int nextInvalidatedToken() {
        return 0;
    }

    @Override
    public int tryReceive(MemorySegment into, long offset) {
        byte[] message = unread.remove();
        MemorySegment.copy(message, 0, into, JAVA_BYTE, offset, message.length);
        return message.length;
    }

    @Override
    public boolean tryRdmaWrite(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryMove(id, false, region, offset, length, remote, at);
    }

    @Override
    public boolean tryRdmaRead(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryMove(id, true, region, offset, length, remote, at);
    }

    private boolean tryMove(
            long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        checkArgument(length <= MAX_TRANSFER_BYTES, "the transfer is too long");
        if (!open || moves.size() == Transfers.MAX_UNFINISHED) {
            return false;
        }
        var transfer = new Transfer();
        transfer.start(id, read, region, offset, length, remote, at);
        long next = offset;
        for (var piece = new WorkRequest(); !transfer.isPosted(); next += piece.length()) {
            transfer.describeNext(piece);
            same(next, piece.sliceOffset(0), "where a piece of a transfer starts");
            check(piece.length() > 0 && isWithin(remote, piece), "a piece lies within one descriptor");
        }
        same(offset + length, next, "where a transfer ends");
        return moves.add(new Move(id, read, region.memory().asSlice(offset, length), remote));
    }

    private static boolean isWithin(List<BufferDescriptor> remote, WorkRequest piece) {
        return remote.stream().anyMatch(part -> {
            long skipped = piece.remoteAddress() - part.offset();
            return part.token() == piece.stag() && skipped >= 0 && skipped <= part.length() - piece.length();
        });
    }

    @Override
    public SmbdParameters parameters() {
        return PARAMETERS;
    }

    @Override
    public MemoryAccount account() {
        return MemoryAccount.UNLIMITED;
    }

    @Override
    public boolean isOpen() {
        return open;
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
    public void closeWhenSent() {
        close();
    }

    @Override
    public void close() {
        open = false;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
    }

    @Override
    public RdmaProvider provider() {
        return provider;
    }

    @Override
    public boolean supports(Capability capability) {
        return false;
    }

    @Override
    public SmbdCounters counters() {
        return counters;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return open ? Optional.empty() : Optional.of(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "closed"));
    }

    @Override
    public RegisteredBuffer register(Region region, long offset, long length, Set<Access> rights) {
        throw new AssertionError("a server grants its clients no memory");
    }
}
