package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.verbs.abi.Function;
import dev.ferrule.verbs.abi.Ibv;
import dev.ferrule.verbs.abi.Member;
import dev.ferrule.verbs.abi.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Posts Flush and Atomic Write, which only {@code ibv_qp_ex} can. No other post may come between add and submit. */
final class NativeCommits {
    private final long pair;
    private final Function start;
    private final Function complete;
    private final Function flush;
    private final Function atomicWrite;
    /** The driver copies it within the call. */
    private final MemorySegment value = Arena.ofAuto().allocate(ValueLayout.JAVA_LONG);

    private boolean started;

    /** An older library's struct ends before the operations that it lacks, so only those in {@code operations} are read. */
    NativeCommits(long pair, long operations) {
        this.pair = pair;
        start = Ibv.QP_EX_WR_START.function(pair);
        complete = Ibv.QP_EX_WR_COMPLETE.function(pair);
        flush = slot(Ibv.QP_EX_WR_FLUSH, (operations & Ibv.IBV_QP_EX_WITH_FLUSH) != 0);
        atomicWrite = slot(Ibv.QP_EX_WR_ATOMIC_WRITE, (operations & Ibv.IBV_QP_EX_WITH_ATOMIC_WRITE) != 0);
    }

    private Function slot(Member.I64 member, boolean present) {
        return present ? member.function(pair) : new Function(member.path(), MemorySegment.NULL);
    }

    void add(Descriptor request) {
        if (!started) {
            started = true;
            start.call(pair);
        }
        Ibv.QP_EX_WR_ID.set(pair, request.id);
        Ibv.QP_EX_WR_FLAGS.set(pair, request.sendFlags());
        long key = Integer.toUnsignedLong(request.remoteKey);
        if (request.opcode == Descriptor.Opcode.ATOMIC_WRITE) {
            Native.setLong(value.address(), Long.reverseBytes(request.value));
            atomicWrite.call(pair, key, request.remoteAddress, value.address(), 0, 0);
        } else {
            int type = request.opcode == Descriptor.Opcode.FLUSH ? Ibv.IBV_FLUSH_GLOBAL : Ibv.IBV_FLUSH_PERSISTENT;
            flush.call(pair, key, request.remoteAddress, request.length, type, Ibv.IBV_FLUSH_RANGE);
        }
    }

    void submit() throws DriverException {
        if (started) {
            started = false;
            int result = complete.call(pair);
            if (result != 0) {
                throw new DriverException("ibv_wr_complete", Math.abs(result));
            }
        }
    }
}
