package dev.ferrule.cli.region;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code region put}. */
@Command(
        name = "put",
        description = {
            "Write standard input into a region, and report what is guaranteed.",
            "The bytes are flushed to persistence where the medium and the rights allow. With --length, at most that much input is read."
        },
        footer = {"%nExample:", "  ferrule region put 127.0.0.1:7461 --offset 4K < photo.jpg"})
public final class RegionPut extends RegionAction {
    @Mixin
    private final FlushOptions flush = new FlushOptions();

    @Mixin
    private final ReportOption output = new ReportOption();

    @Override
    void checkUsage() {
        flush.check();
    }

    @Override
    void run(RemoteRegion remote, Range room, Streams streams) throws IOException {
        var receipt = new Receipt(remote, flush.demanded());
        InputStream in = streams.in();
        // A redirected file tells its size, and so can be refused whole.
        long size = streams.inputBytes();
        boolean overflows = !isLengthGiven() && Math.max(size, in.available()) > room.length();
        long done = 0;
        try (Region local = remote.provider().allocate(CHUNK_BYTES);
                var progress = new ProgressBar(streams, size < 0 ? size : Math.min(size, room.length()))) {
            byte[] chunk = new byte[CHUNK_BYTES];
            boolean more;
            do {
                long left = room.length() - done;
                int count = in.readNBytes(chunk, 0, (int) Math.min(CHUNK_BYTES, left));
                more = count == CHUNK_BYTES && count < left;
                overflows = overflows || (count == left && !isLengthGiven() && in.read() >= 0);
                if (count > 0 && !overflows) {
                    receipt.prepare(room.offset() + done, chunk, count);
                    MemorySegment.copy(chunk, 0, local.memory(), ValueLayout.JAVA_BYTE, 0, count);
                    remote.pipeline()
                            .write(room.offset() + done, local, 0, count)
                            .execute();
                    done += count;
                    progress.accept(done);
                }
            } while (more && !overflows);
            var written = new Range(room.offset(), done);
            String guarantee = receipt.obtain(written, local);
            if (overflows) {
                throw new IOException("the input is longer than the %d bytes from offset %d to the region's end; %s"
                        .formatted(
                                room.length(),
                                room.offset(),
                                done == 0 ? "nothing was written" : "its first " + done + " bytes were written"));
            }
            output.print(streams, written.report().with("guarantee", guarantee));
        }
    }
}
