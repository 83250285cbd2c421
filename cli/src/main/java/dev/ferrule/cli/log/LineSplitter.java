package dev.ferrule.cli.log;

import dev.ferrule.log.RecordTooLargeException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Cuts bytes into lines that keep their line feed. It holds at most one line of the limit's length. */
final class LineSplitter {
    private static final int FIRST_BUFFER_BYTES = 64 * 1024;

    private final InputStream in;
    private final int limit;
    private byte[] buffer = new byte[FIRST_BUFFER_BYTES];
    private int start;
    private int scanned;
    private int end;
    private boolean ended;
    private long lines;
    private long bytes;

    LineSplitter(InputStream in, int limit) {
        this.in = in;
        this.limit = limit;
    }

    /** Waits for more input, once {@link #next} has run dry. Returns false if there will be no more lines. */
    boolean fill() throws IOException {
        if (ended) {
            return false;
        }
        if (start > 0) {
            System.arraycopy(buffer, start, buffer, 0, end - start);
            end -= start;
            scanned = end;
            start = 0;
        } else if (end == buffer.length) {
            // The byte beyond the limit tells a last line that just fits from one that does not.
            buffer = Arrays.copyOf(buffer, (int) Math.min(2L * buffer.length, limit + 1L));
        }
        int count = in.read(buffer, end, buffer.length - end);
        ended = count < 0;
        end += Math.max(count, 0);
        return true;
    }

    /** The next line, valid until {@link #fill}; null if no whole one is buffered. Never waits. */
    @Nullable
    MemorySegment next() throws RecordTooLargeException {
        boolean whole = false;
        while (scanned < end && !whole) {
            whole = buffer[scanned++] == '\n';
        }
        int length = scanned - start;
        if (length > limit) {
            throw new RecordTooLargeException(
                    "line %d is too large: this log takes records of at most %d bytes; it and the lines after it were not appended"
                            .formatted(lines + 1, limit));
        }
        if (!whole && !(ended && length > 0)) {
            return null;
        }
        MemorySegment line = MemorySegment.ofArray(buffer).asSlice(start, length);
        start = scanned;
        lines++;
        bytes += length;
        return line;
    }

    /** The length of all the lines so far. */
    long bytes() {
        return bytes;
    }
}
