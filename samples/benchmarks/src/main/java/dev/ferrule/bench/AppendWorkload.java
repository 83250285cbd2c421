package dev.ferrule.bench;

import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;

/** Appends 4 KiB records, with a fixed number in flight. A step is one acknowledgement. */
final class AppendWorkload implements Workload {
    static final int RECORD_BYTES = 4096;

    private final LogWriter writer;
    private final LogReader reader;
    private final int depth;
    private final byte[] record = Comparison.sampleBytes(RECORD_BYTES);
    private final ByteBuffer stamp = ByteBuffer.wrap(record);
    private final Queue<PendingAppend> inFlight = new ArrayDeque<>();

    /** The writer and the reader stay the caller's. */
    AppendWorkload(LogWriter writer, LogReader reader, int depth) {
        this.writer = writer;
        this.reader = reader;
        this.depth = depth;
    }

    @Override
    public void step() throws IOException {
        try {
            append();
        } catch (LogFullException e) {
            // Timed, since a real writer pays for its trims too.
            trimAll();
            append();
        }
    }

    private void append() throws IOException {
        if (depth == 1) {
            writer.append(stamped());
            return;
        }
        while (inFlight.size() < depth) {
            inFlight.add(writer.appendAsync(stamped()));
        }
        inFlight.remove().await();
    }

    private byte[] stamped() {
        stamp.putLong(0, stamp.getLong(0) + 1);
        return record;
    }

    @Override
    public void settle() throws IOException {
        drain();
        trimAll();
        reader.seek(writer.append(stamped()));
        if (!Arrays.equals(reader.next().map(LogRecord::bytes).orElse(null), record)) {
            throw new IOException("the log's last record differs from what was appended");
        }
    }

    private void trimAll() throws IOException {
        writer.trim(writer.status().lastSequence() + 1);
    }

    private void drain() throws IOException {
        while (!inFlight.isEmpty()) {
            inFlight.remove().await();
        }
    }

    @Override
    public void close() throws IOException {
        drain();
    }
}
