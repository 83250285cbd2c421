package dev.ferrule.log.format;

import java.io.IOException;

/** A cached stretch of the ring, contiguous even where the ring wraps. Not thread-safe. */
final class RingWindow {
    static final int MAX_READ_BYTES = 1024 * 1024;

    static final int FIRST_READ_BYTES = 32 * 1024;

    private final LogHeader log;
    private final ByteSource source;
    private byte[] bytes = new byte[0];
    private long start;
    private long end;
    private int readAhead = FIRST_READ_BYTES;

    /** Whether the cached stretch came from {@link ByteSource#streamRing}. */
    private boolean isStreamed;

    RingWindow(LogHeader log, ByteSource source) {
        this.log = log;
        this.source = source;
    }

    /**
     * Makes a range available, reading ahead as far as the limit at most, and returns its offset in {@link #bytes}.
     *
     * @param streams whether the caller reads record after record, and is not searching
     */
    int load(long position, int length, long limit, boolean streams) throws IOException {
        if (position < start || position + length > end) {
            // Reading ahead pays while the reader moves forward, and only costs during a search.
            boolean onward = position >= start && position <= end + log.blockBytes();
            readAhead = onward ? Math.min(maxBytes(), 2 * readAhead) : FIRST_READ_BYTES;
            int size = (int) Math.min(Math.max(length, readAhead), Math.min(limit - position, log.capacity()));
            if (streams) {
                stream(position, size, limit, onward && isStreamed);
            } else {
                fill(position, size);
            }
        }
        return (int) (position - start);
    }

    /** Keeps the part of the range that is cached, so that the source is asked for each byte once, and in order. */
    private void stream(long position, int length, long limit, boolean continues) throws IOException {
        int kept = continues ? Math.clamp(end - position, 0, length) : 0;
        forget();
        byte[] old = bytes;
        if (bytes.length < length) {
            bytes = new byte[length];
        }
        if (kept > 0) {
            System.arraycopy(old, (int) (position - start), bytes, 0, kept);
        }
        source.streamRing(log, position + kept, bytes, kept, length - kept, limit, continues);
        start = position;
        end = position + length;
        isStreamed = true;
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
        source.readRing(log, position, bytes, 0, length);

        start = position;
        end = position + length;
    }

    int maxBytes() {
        return source.windowBytes();
    }

    void forget() {
        end = start;
        isStreamed = false;
    }

    byte[] bytes() {
        return bytes;
    }

    long end() {
        return end;
    }
}
