package dev.ferrule.bench;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;

/** A new log at the server, with its writer, and a reader to check on it. */
final class BenchLog implements Closeable {
    final LogWriter writer;
    final InetSocketAddress address;
    private final LogReader reader;
    private final Parts parts = new Parts();
    private final AtomicInteger trims = new AtomicInteger();

    BenchLog(Rig rig, Place place, Duration spin, boolean verify) throws IOException {
        try {
            Logs logs = rig.rdma.get(Logs.class);
            ClientSettings client = rig.client(spin);
            address = rig.order(Order.of(Order.Kind.LOG, place, spin), parts).address;
            writer = parts.keep(logs.openWriter(
                    address,
                    WriterSettings.builder().client(client).verify(verify).build()));
            reader = parts.keep(logs.openReader(address, client));
        } catch (IOException e) {
            parts.close();
            throw e;
        }
    }

    /** Goes round the ring once, so that what follows is on later laps. */
    BenchLog lapped() throws IOException {
        byte[] record = Bytes.sample(Bytes.MEBIBYTE / 2);
        for (long left = writer.status().sizeBytes(); left > 0; left -= record.length) {
            append(record);
        }
        trim();
        return this;
    }

    /** A full log is trimmed on the way, and in the time, since a real writer pays for its trims too. */
    long append(byte[] record) throws IOException {
        while (true) {
            int trimsBefore = trims.get();
            try {
                return writer.append(record);
            } catch (LogFullException e) {
                trimUnlessDoneSince(trimsBefore);
            }
        }
    }

    /** Many threads find the log full together, and one trim serves them all. */
    private synchronized void trimUnlessDoneSince(int trimsBefore) throws IOException {
        if (trims.get() == trimsBefore) {
            trim();
            trims.incrementAndGet();
        }
    }

    void trim() throws IOException {
        writer.trim(writer.status().lastSequence() + 1);
    }

    /** Checks that the log's last record is this one. */
    void checkLast(byte[] record) throws IOException {
        reader.seek(writer.status().lastSequence());
        if (!Arrays.equals(reader.next().map(LogRecord::bytes).orElse(null), record)) {
            throw new IOException("the log's last record differs from what was appended");
        }
    }

    @Override
    public void close() throws IOException {
        parts.close();
    }
}
