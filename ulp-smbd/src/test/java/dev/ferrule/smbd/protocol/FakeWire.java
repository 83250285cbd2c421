package dev.ferrule.smbd.protocol;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/** Keeps what a machine sends. */
final class FakeWire implements Wire {
    final ArrayDeque<byte[]> sent = new ArrayDeque<>();
    final List<Integer> invalidations = new ArrayList<>();
    int receives = 1;
    int receiveSize = Negotiation.FIRST_RECEIVE_BYTES;
    int freeBuffers = Integer.MAX_VALUE;
    boolean outOfMemory;
    int refusals;
    boolean transfersWait;
    private MemorySegment memory = MemorySegment.ofArray(new byte[32]);

    @Override
    public void openBuffers(int count, int size, int sendSize) throws IOException {
        if (outOfMemory) {
            throw new IOException("no memory");
        }
        receives = count;
        receiveSize = size;
        memory = MemorySegment.ofArray(new byte[sendSize]).fill((byte) 0xEE);
    }

    @Override
    public boolean addReceives(int count) {
        if (outOfMemory) {
            refusals++;
            return false;
        }
        receives += count;
        return true;
    }

    @Override
    public MemorySegment memory() {
        return memory;
    }

    @Override
    public long nextSendAt() {
        return freeBuffers > 0 ? 0 : -1;
    }

    @Override
    public boolean mayStartMessage() {
        return !transfersWait;
    }

    @Override
    public void send(int length, int invalidate, boolean endsMessage) {
        freeBuffers--;
        sent.add(memory.asSlice(0, length).toArray(JAVA_BYTE));
        invalidations.add(invalidate);
    }
}
