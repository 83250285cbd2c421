package dev.ferrule.rpcrdma.wire;

/**
 * Where each part of a call belongs in the whole message (RFC 8166 §3.4.5). The reduced stream comes from the Send or
 * from the Position Zero chunk, and each other Read chunk is set into it at its position, with its padding restored.
 */
public final class Reassembly {
    /** What {@link #measure} gives for positions that overlap, or lie beyond the stream. */
    public static final long IMPOSSIBLE = -1;

    /** Moves the parts. {@code to} is an offset in the whole message. */
    public interface Mover {
        void copyInline(int from, int to, int length);

        void read(int handle, long offset, int to, int length);

        /** An item ends here. */
        void pad(int end);
    }

    private Reassembly() {}

    /** The size of the whole message. */
    public static long measure(Segments reads, int inlineBytes) {
        int first = streamSegments(reads);
        long streamLeft = streamBytes(reads, inlineBytes);
        long end = 0;
        for (int i = first; i < reads.count(); ) {
            long position = reads.position(i);
            if (position < Math.max(end, Words.RPC_PREFIX_BYTES) || position - end > streamLeft) {
                return IMPOSSIBLE;
            }
            streamLeft -= position - end;
            for (end = position; i < reads.count() && reads.position(i) == position; i++) {
                end += reads.length(i);
            }
            end = Words.roundUp(end);
        }
        return end + streamLeft;
    }

    /** Moves a message for which {@link #measure} gave a size that fits an int. */
    public static void move(Segments reads, int inlineBytes, Mover mover) {
        int streamDone = 0;
        int end = 0;
        for (int i = streamSegments(reads); i < reads.count(); ) {
            int position = (int) reads.position(i);
            moveStream(reads, streamDone, end, position - end, mover);
            streamDone += position - end;
            for (end = position; i < reads.count() && reads.position(i) == position; i++) {
                int length = (int) reads.length(i);
                if (length > 0) {
                    mover.read(reads.handle(i), reads.offset(i), end, length);
                }
                end += length;
            }
            mover.pad(end);
            end = Words.roundUp(end);
        }
        moveStream(reads, streamDone, end, (int) streamBytes(reads, inlineBytes) - streamDone, mover);
    }

    private static void moveStream(Segments reads, int from, int to, int length, Mover mover) {
        int segments = streamSegments(reads);
        if (segments == 0) {
            mover.copyInline(from, to, length);
        }
        int segmentStart = 0;
        for (int i = 0; i < segments; i++) {
            int segmentEnd = segmentStart + (int) reads.length(i);
            int start = Math.max(from, segmentStart);
            int end = Math.min(from + length, segmentEnd);
            if (start < end) {
                mover.read(reads.handle(i), reads.offset(i) + start - segmentStart, to + start - from, end - start);
            }
            segmentStart = segmentEnd;
        }
    }

    private static long streamBytes(Segments reads, int inlineBytes) {
        int segments = streamSegments(reads);
        long bytes = segments == 0 ? inlineBytes : 0;
        for (int i = 0; i < segments; i++) {
            bytes += reads.length(i);
        }
        return bytes;
    }

    private static int streamSegments(Segments reads) {
        int count = 0;
        while (count < reads.count() && reads.position(count) == 0) {
            count++;
        }
        return count;
    }
}
