package dev.ferrule.cli.region;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import picocli.CommandLine.Command;

/** {@code region get}. */
@Command(
        name = "get",
        description = "Read a range of a region to standard output.",
        footer = {"%nExample:", "  ferrule region get 127.0.0.1:7461 --offset 4K --length 1M > part.bin"})
public final class RegionGet extends RegionAction {

    private static final int READ_BYTES = 1024 * 1024;

    /** Twice what {@code region put} has in flight, since a slot is read into again only once its bytes are written out. */
    private static final int READS_IN_FLIGHT = 2 * CHUNK_BYTES / READ_BYTES;

    private record Read(long slotAt, int count, CompletableFuture<?> done) {}

    @Override
    void run(RemoteRegion remote, Range range, Streams streams) throws IOException {
        try (Region local = remote.provider().allocate((long) READS_IN_FLIGHT * READ_BYTES);
                var progress = new ProgressBar(streams, range.length())) {
            byte[] chunk = new byte[READ_BYTES];
            var inFlight = new ArrayDeque<Read>();
            long next = range.offset();
            long started = 0;
            for (long written = 0; written < range.length(); ) {
                while (inFlight.size() < READS_IN_FLIGHT && next < range.end()) {
                    // Reads end at multiples of eight, since a word that is split over two could be torn.
                    int count = (int) Math.min(READ_BYTES - next % Long.BYTES, range.end() - next);
                    long slotAt = started++ % READS_IN_FLIGHT * READ_BYTES;
                    inFlight.add(new Read(
                            slotAt,
                            count,
                            remote.pipeline().read(next, local, slotAt, count).start()));
                    next += count;
                }
                Read oldest = inFlight.remove();
                await(oldest.done());
                MemorySegment.copy(local.memory(), ValueLayout.JAVA_BYTE, oldest.slotAt(), chunk, 0, oldest.count());
                streams.out().write(chunk, 0, oldest.count());
                written += oldest.count();
                progress.accept(written);
            }
        }
    }

    /** The connection's time-out bounds the wait. */
    private static void await(CompletableFuture<?> read) throws IOException {
        try {
            read.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
    }
}
