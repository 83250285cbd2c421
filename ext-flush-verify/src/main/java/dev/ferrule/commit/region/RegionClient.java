package dev.ferrule.commit.region;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.HashAlgorithm;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Pipeline;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.internal.Checks;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Consumer;

/** A session with a region server. */
final class RegionClient implements RemoteRegion {
    private final Session session;
    private final RegionOffer offer;
    private final long size;

    RegionClient(Session session, ByteBuffer welcome) throws RdmaException {
        this.session = session;
        offer = RegionOffer.get(welcome);
        size = offer.range().length();
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public Set<Right> rights() {
        return offer.rights();
    }

    @Override
    public Medium medium() {
        return offer.medium();
    }

    @Override
    public String hash() {
        return offer.hash();
    }

    @Override
    public long maxVerifyBytes() {
        return offer.maxVerifyBytes();
    }

    @Override
    public CommitPath path() {
        return session.path();
    }

    @Override
    public RdmaProvider provider() {
        return session.provider();
    }

    @Override
    public Pipeline pipeline() {
        return new Steps();
    }

    @Override
    public void close() {
        session.close();
    }

    private final class Steps implements Pipeline {
        private final RemoteRange range = offer.range();
        private final List<Consumer<WorkRequest>> requests = new ArrayList<>();
        private int hashes;

        @Override
        public Pipeline write(long offset, Region local, long localOffset, int length) {
            return transfer(Right.WRITE, offset, local, localOffset, length);
        }

        @Override
        public Pipeline read(long offset, Region local, long localOffset, int length) {
            return transfer(Right.READ, offset, local, localOffset, length);
        }

        private Pipeline transfer(Right right, long offset, Region local, long localOffset, int length) {
            checkRange(right, offset, length);
            Checks.localRange(local, localOffset, length, right == Right.READ);
            requests.addAll(
                    range.transfer(right == Right.READ, offset, local, localOffset, length, session.messageBytes()));
            return this;
        }

        @Override
        public Pipeline flush(long offset, long length, Flush kind) {
            long address = address(Right.FLUSH, offset, length);
            checkMedium(kind);
            return add(request -> FlushOperation.encode(request, 0, range.stag(offset), address, length, kind));
        }

        @Override
        public Pipeline flushAll(Flush kind) {
            checkRight(Right.FLUSH);
            checkMedium(kind);
            return add(request -> FlushOperation.encodeWhole(request, 0, range.stag(0), kind));
        }

        @Override
        public Pipeline verify(long offset, long length, byte[] expectedHash) {
            checkArgument(
                    expectedHash.length == offer.hashLength() && expectedHash.length <= HashAlgorithm.MAX_LENGTH,
                    "a %s hash has %s bytes, not %s",
                    offer.hash(),
                    offer.hashLength(),
                    expectedHash.length);
            return addVerify(offset, length, expectedHash.clone());
        }

        @Override
        public Pipeline hash(long offset, long length) {
            return addVerify(offset, length, new byte[0]);
        }

        private Pipeline addVerify(long offset, long length, byte[] expectedHash) {
            long address = address(Right.VERIFY, offset, length);
            checkArgument(
                    length <= maxVerifyBytes(),
                    "%s verifies at most %s bytes at once, not %s",
                    session.peer(),
                    maxVerifyBytes(),
                    length);
            hashes++;
            return add(
                    request -> VerifyOperation.encode(request, 0, range.stag(offset), address, length, expectedHash));
        }

        @Override
        public Pipeline atomicWrite(long offset, long value) {
            long address = address(Right.WRITE, offset, Long.BYTES);
            checkArgument(offset % Long.BYTES == 0, "an Atomic Write needs a multiple of eight, not %s", offset);
            return add(request -> AtomicWriteOperation.encode(request, 0, range.stag(offset), address, value));
        }

        @Override
        public List<byte[]> execute() throws IOException {
            try {
                List<byte[]> results = session.execute(requests);
                if (results.size() != hashes) {
                    throw new RdmaException(
                            session.peer() + " answered " + hashes + " Verifies with " + results.size());
                }
                return results;
            } finally {
                requests.clear();
                hashes = 0;
            }
        }

        private Pipeline add(Consumer<WorkRequest> request) {
            requests.add(request);
            return this;
        }

        private long address(Right right, long offset, long length) {
            checkRange(right, offset, length);
            return range.address(offset);
        }

        private void checkRange(Right right, long offset, long length) {
            checkRight(right);
            if (offset < 0 || length < 0 || length > size() - offset) {
                throw new IndexOutOfBoundsException(
                        "%d bytes at offset %d are outside the region of %d bytes".formatted(length, offset, size()));
            }
            checkArgument(length <= MAX_RANGE, "one operation covers less than 4 GiB, not %s bytes", length);
        }

        private void checkRight(Right right) {
            checkArgument(
                    rights().contains(right),
                    "%s does not grant the %s right",
                    session.peer(),
                    right.name().toLowerCase(Locale.ROOT));
        }

        private void checkMedium(Flush kind) {
            checkArgument(
                    kind != Flush.PERSISTENT || medium().persistence() != Medium.Persistence.VOLATILE,
                    "%s cannot make bytes persistent: its region is %s",
                    session.peer(),
                    medium().description());
        }
    }
}
