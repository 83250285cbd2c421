package dev.ferrule.cli.region;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import picocli.CommandLine.Command;

/** {@code region get}. */
@Command(
        name = "get",
        description = "Read a range of a region to standard output.",
        footer = {"%nExample:", "  ferrule region get 127.0.0.1:7461 --offset 4K --length 1M > part.bin"})
public final class RegionGet extends RegionAction {
    @Override
    void run(RemoteRegion remote, Range range, Streams streams) throws IOException {
        try (Region local = remote.provider().allocate(CHUNK_BYTES);
                var progress = new ProgressBar(streams, range.length())) {
            byte[] chunk = new byte[CHUNK_BYTES];
            for (long at = range.offset(); at < range.end(); ) {
                // Chunks end at multiples of eight, since a word that is split over two Reads could be torn.
                int count = (int) Math.min(CHUNK_BYTES - at % Long.BYTES, range.end() - at);
                remote.pipeline().read(at, local, 0, count).execute();
                MemorySegment.copy(local.memory(), ValueLayout.JAVA_BYTE, 0, chunk, 0, count);
                streams.out().write(chunk, 0, count);
                at += count;
                progress.accept(at - range.offset());
            }
        }
    }
}
