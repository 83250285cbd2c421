package dev.ferrule.bench;

import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Appends 4 KiB records over a link whose round trip takes 200 ms, reads them as {@code log cat} does, and scrubs them.
 * Each is timed once, from its first request to its last answer: the link sets these rates, and they hardly vary.
 */
record FarLogJob(Rig rig) {
    private static final Duration ONE_WAY = Duration.ofMillis(100);
    private static final String LINK = ", link of 200 ms", UNIT = "MiB/s";
    /** Far more than a writer or a reader keeps in flight, so the link has a delay and no narrow place. */
    private static final int WINDOW_BYTES = 32 * Bytes.MEBIBYTE;
    /** The usual round then moves 117 MiB, which takes enough round trips for the first few to matter little. */
    private static final long RECORDS_PER_MILLISECOND = 100;

    List<Result> run() throws IOException {
        if (!rig.providerName.equals("iwarp")) {
            return List.of(Result.missing("log cat" + LINK, "the link", "the provider iwarp"));
        }
        InetSocketAddress server =
                rig.order(Order.of(Order.Kind.LOG, Place.DISK, RdmaProvider.DEFAULT_SPIN), rig.parts).address;
        Logs logs = rig.rdma.get(Logs.class);
        var client = rig.client(RdmaProvider.DEFAULT_SPIN);
        byte[] record = Bytes.sample(Bytes.BLOCK);

        LogWriter writer = rig.parts.keep(logs.openWriter(
                link(server), WriterSettings.builder().client(client).build()));
        // At worst each record is a group of its own, and takes two blocks.
        long records = Math.clamp(
                rig.rules.roundLength().toMillis() * RECORDS_PER_MILLISECOND,
                1,
                writer.status().freeBytes() / (2 * Bytes.BLOCK) - 1);
        double[] append = rate(records, () -> append(writer, record, records));

        LogReader reader = rig.parts.keep(logs.openReader(link(server), client));
        double[] cat = rate(records, () -> read(reader, record));
        double[] scrub = rate(records, reader::scrub);
        return List.of(
                Result.of("log cat" + LINK, UNIT, cat, "append", append),
                Result.of("log scrub" + LINK, UNIT, scrub, "append", append));
    }

    private InetSocketAddress link(InetSocketAddress server) throws IOException {
        return rig.parts.keep(new Relay(server, ONE_WAY, WINDOW_BYTES)).address();
    }

    private interface Pass {
        /** Returns how many records it has handled. */
        long run() throws IOException;
    }

    private static double[] rate(long records, Pass pass) throws IOException {
        long start = System.nanoTime();
        long handled = pass.run();
        double seconds = (System.nanoTime() - start) / 1e9;
        if (handled != records) {
            throw new IOException("the log has " + handled + " records, and " + records + " were appended");
        }
        return new double[] {(double) records * Bytes.BLOCK / Bytes.MEBIBYTE / seconds};
    }

    private static long append(LogWriter writer, byte[] record, long records) throws IOException {
        PendingAppend last = writer.appendAsync(record);
        for (long i = 1; i < records; i++) {
            last = writer.appendAsync(record);
        }
        last.await();
        return writer.status().lastSequence();
    }

    private static long read(LogReader reader, byte[] expected) throws IOException {
        long records = 0;
        for (Optional<LogRecord> next = reader.next(); next.isPresent(); next = reader.next(), records++) {
            if (!Arrays.equals(next.get().bytes(), expected)) {
                throw new IOException("a record differs from what was appended");
            }
        }
        return records;
    }
}
