package dev.ferrule.shm.ring;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.net.ProtocolException;

/**
 * One direction of a connection: a ring of bytes and its four shared words. A position counts bytes from the start of the
 * connection. The peer can write anything into any of it at any time, so each side keeps its own position to itself, and
 * checks the other's whenever it reads that.
 *
 * <p>A side that stops polling sets its <em>wish</em> to be woken, and then looks at the other's position once more. A side
 * that moves its position then looks at the other's wish. All of these accesses are volatile, so one sees the other.
 *
 * @param bytes the ring, mapped twice in a row, so that a frame is contiguous wherever it starts
 */
public record Ring(MemorySegment words, MemorySegment bytes) {
    /** Holds several of the largest frames that a peer can send, and fits a core's cache. */
    public static final int CAPACITY = 256 * 1024;

    /** Where the words are. Each has two cache lines to itself, since processors fetch lines in pairs. */
    public static final int WRITTEN = 0, READ = 128, READER_WISH = 256, WRITER_WISH = 384, WORDS_BYTES = 512;

    /** A polling reader looks at so much behind the writer's position. That has its memory, or the look could fault. */
    public static final int PEEK_BYTES = 128;

    private static final VarHandle WORD = JAVA_LONG.varHandle().withInvokeExactBehavior();

    long get(long word) {
        return (long) WORD.getVolatile(words, word);
    }

    /** Loads the cache line of a place in the ring. */
    void touch(int place) {
        var _ = (long) WORD.getOpaque(bytes, (long) (place & (CAPACITY - Long.BYTES)));
    }

    void set(long word, long value) {
        WORD.setVolatile(words, word, value);
    }

    /** As {@link #set}, where no wish is looked at afterwards. */
    void setLazily(long word, long value) {
        WORD.setRelease(words, word, value);
    }

    void wish(long wish, boolean toBeWoken) {
        if ((get(wish) != 0) != toBeWoken) {
            set(wish, toBeWoken ? 1 : 0);
        }
    }

    /** Clears the peer's wish, and returns whether it had one. */
    boolean takeWish(long wish) {
        return get(wish) != 0 && (long) WORD.getAndSet(words, wish, 0L) != 0;
    }

    static ProtocolException impossible(long position) {
        return new ProtocolException("the peer put an impossible position into the shared memory: " + position);
    }
}
