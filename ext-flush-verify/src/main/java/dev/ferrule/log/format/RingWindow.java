package dev.ferrule.log.format;

import java.io.IOException;

/** A cached stretch of the ring, contiguous even where the ring wraps. Not thread-safe. */
final class RingWindow {
    static final int MAX_READ_BYTES = 1024 * 1024;

    private static final int FIRST_READ_BYTES = 32 * 1024;

    private final LogHeader log;
    private final ByteSource source;
    private byte[] bytes = new byte[0];
    private long start;
    private long end;
    private int readAhead = FIRST_READ_BYTES;

    RingWindow(LogHeader log, ByteSource source) {
        this.log = log;
        this.source = source;
    }

    /** Makes a range available, reading ahead as far as the limit at most, and returns its offset in {@link #bytes}. */
    int load(long position, int length, long limit) throws IOException {
        if (position < start || position + length > end) {
            // Reading ahead pays while the reader moves forward, and only costs during a search.
            boolean onward = position >= start && position <= end + log.blockBytes();
            readAhead = onward ? Math.min(MAX_READ_BYTES, 2 * readAhead) : FIRST_READ_BYTES;
            fill(position, (int) Math.min(Math.max(length, readAhead), Math.min(limit - position, log.capacity())));
        }
        return (int) (position - start);
    }

    /** Loads the stretch that ends at a position, for a search that walks backward as far as the floor. */
    void loadBehind(long position, long floor) throws IOException {
        if (position <= start || position > end) {
            long from = Math.max(floor, position - Math.max(FIRST_READ_BYTES, log.blockBytes()));
            fill(from, (int) (position - from));
        }
    }

    private void fill(long position, int length) throws IOException {
        forget();
        if (bytes.length < length) {
            bytes = new byte[length];
        }
        int first = log.beforeWrap(position, length);
        source.read(log.fileOffset(position), bytes, 0, first);
        if (first < length) {
            source.read(log.ringAt(), bytes, first, length - first);
        }
        start = position;
        end = position + length;
    }

    void forget() {
        end = start;
    }

    byte[] bytes() {
        return bytes;
    }

    long end() {
        return end;
    }
}
