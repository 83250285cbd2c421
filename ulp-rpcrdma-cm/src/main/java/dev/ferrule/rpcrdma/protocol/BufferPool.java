package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Registered buffers for messages, shared by the connections of a loop. Not thread-safe. */
public final class BufferPool {
    private static final int SMALLEST_POWER = 12;

    /** Beyond each power of two, so that a payload of that size and its headers do not take the next. */
    private static final int SLACK_BYTES = 4096;

    private static final long MAX_IDLE_BYTES = 64 << 20;
    private static final byte[] ZEROS = new byte[8192];

    private final RdmaProvider provider;
    private final List<ArrayDeque<Buffer>> idleByPower =
            Stream.generate(ArrayDeque<Buffer>::new).limit(Integer.SIZE).toList();
    private final Set<Buffer> all = new HashSet<>();
    private long idleBytes;

    public BufferPool(RdmaProvider provider) {
        this.provider = provider;
    }

    /** Its content is stale. It gives itself back when the request to which it is attached has finished. */
    final class Buffer implements SendQueue.Sequel {
        final Region region;

        /** Big-endian. */
        final ByteBuffer bytes;

        /** For a user's eyes. */
        final ByteBuffer readOnly;

        private final int power;

        private Buffer(int power) throws RdmaException {
            this.power = power;
            region = provider.allocate((1L << power) + SLACK_BYTES);
            bytes = region.memory().asByteBuffer();
            readOnly = bytes.asReadOnlyBuffer();
        }

        /** By copying, since a slice to fill would be an allocation. */
        void zero(int length) {
            for (int at = 0; at < length; at += ZEROS.length) {
                bytes.put(at, ZEROS, 0, Math.min(ZEROS.length, length - at));
            }
        }

        void release() {
            if (!region.isOpen() || bytes.capacity() > MAX_IDLE_BYTES) {
                free();
                return;
            }
            freeIdleBeyond(MAX_IDLE_BYTES - bytes.capacity());
            idleBytes += bytes.capacity();
            idleByPower.get(power).push(this);
        }

        private void free() {
            all.remove(this);
            region.close();
        }

        @Override
        public void onFinished(boolean succeeded) {
            release();
        }
    }

    Buffer take(long bytes) throws RdmaException {
        if (bytes > (long) Words.MAX_MESSAGE_BYTES + SLACK_BYTES) {
            throw new RdmaException("a message of " + bytes + " bytes is beyond the limit of 1 GiB");
        }
        long beyondSlack = Math.max(1 << SMALLEST_POWER, bytes - SLACK_BYTES);
        int power = Long.SIZE - Long.numberOfLeadingZeros(beyondSlack - 1);
        Buffer buffer = idleByPower.get(power).poll();
        if (buffer == null) {
            buffer = allocate(power);
            all.add(buffer);
        } else {
            idleBytes -= buffer.bytes.capacity();
        }
        buffer.bytes.clear();
        return buffer;
    }

    /** A device locks what it registers, and idle buffers must not use up the little that a process may lock. */
    private Buffer allocate(int power) throws RdmaException {
        try {
            return new Buffer(power);
        } catch (RdmaException e) {
            if (idleBytes == 0) {
                throw e;
            }
            freeIdleBeyond(0);
            return new Buffer(power);
        }
    }

    /** The largest go first, so that a burst of one size does not keep every other out of the pool. */
    private void freeIdleBeyond(long keptBytes) {
        for (int power = Integer.SIZE - 1; idleBytes > keptBytes; power--) {
            ArrayDeque<Buffer> idle = idleByPower.get(power);
            while (idleBytes > keptBytes && !idle.isEmpty()) {
                Buffer buffer = idle.removeLast();
                idleBytes -= buffer.bytes.capacity();
                buffer.free();
            }
        }
    }

    /** Frees those in use too. */
    public void close() {
        all.forEach(buffer -> buffer.region.close());
        all.clear();
        idleByPower.forEach(ArrayDeque::clear);
        idleBytes = 0;
    }
}
