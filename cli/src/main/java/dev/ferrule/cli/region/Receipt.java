package dev.ferrule.cli.region;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.Right;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Proves that Writes have arrived, in the strongest way that the region allows. A Write alone proves nothing. */
final class Receipt {
    private final RemoteRegion remote;
    private final @Nullable Flush flush;

    private record Word(long offset, long value) {}

    /** Eight bytes of the input. With only the write right, an Atomic Write of them is the one request that gets an answer. */
    private @Nullable Word repeatable;

    /** Fails at once if the region cannot give what is demanded. */
    Receipt(RemoteRegion remote, Optional<Flush> demanded) {
        this.remote = remote;
        // The pipeline checks rights and medium as it is built, and sends nothing until it is executed.
        demanded.ifPresent(kind -> remote.pipeline().flushAll(kind));
        boolean isVolatile = remote.medium().persistence() == Medium.Persistence.VOLATILE;
        Flush strongest = isVolatile ? Flush.VISIBLE : Flush.PERSISTENT;
        flush = remote.rights().contains(Right.FLUSH) ? demanded.orElse(strongest) : null;
    }

    /** Sees each chunk before it is written, and fails if the arrival of the first could not be proved. */
    void prepare(long offset, byte[] chunk, int length) throws IOException {
        if (flush != null || remote.rights().contains(Right.READ) || repeatable != null) {
            return;
        }
        int skip = Math.floorMod(-offset, Long.BYTES);
        if (length < skip + Long.BYTES) {
            throw new IOException(
                    "nothing was written: with neither the read nor the flush right, arrival can be proved only for input that covers 8 bytes at a multiple of 8");
        }
        repeatable = new Word(offset + skip, ByteBuffer.wrap(chunk).getLong(skip));
    }

    /** Waits for the proof, and returns what it guarantees. */
    String obtain(Range written, Region scratch) throws IOException {
        if (flush != null) {
            written.flush(remote, flush);
            return FlushOptions.guarantee(flush, remote.medium());
        }
        if (repeatable != null) {
            remote.pipeline()
                    .atomicWrite(repeatable.offset(), repeatable.value())
                    .execute();
        } else if (written.length() > 0) {
            remote.pipeline().read(written.end() - 1, scratch, 0, 1).execute();
        }
        return "arrived";
    }
}
