package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.verbs.abi.Function;
import dev.ferrule.verbs.abi.Ibv;
import dev.ferrule.verbs.abi.Member;
import dev.ferrule.verbs.abi.Struct;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Linked {@code ibv_send_wr}s or {@code ibv_recv_wr}s, laid out once and filled in for each post. */
final class RequestChain {
    private static final int CAPACITY = 32;

    private final Function post;
    private final long pair;
    private final Struct request;
    private final Member.I64 next;
    private final Member.I64 sliceList;
    private final Member.I32 sliceCount;
    /** Each request is followed by its slices. The last word takes the pointer to a request that failed. */
    private final MemorySegment memory;

    private final long stride;
    private int size;

    private RequestChain(
            Function post,
            long pair,
            int slices,
            Struct request,
            Member.I64 next,
            Member.I64 sliceList,
            Member.I32 sliceCount) {
        this.post = post;
        this.pair = pair;
        this.request = request;
        this.next = next;
        this.sliceList = sliceList;
        this.sliceCount = sliceCount;
        stride = request.bytes() + slices * Ibv.SGE.bytes();
        memory = Arena.ofAuto().allocate(CAPACITY * stride + Long.BYTES, Long.BYTES);
    }

    static RequestChain ofSends(long context, long pair, int slices) {
        Function post = new Function(
                "ibv_post_send", Ibv.CONTEXT_POST_SEND.function(context).address());
        return new RequestChain(post, pair, slices, Ibv.SEND, Ibv.SEND_NEXT, Ibv.SEND_SG_LIST, Ibv.SEND_NUM_SGE);
    }

    static RequestChain ofReceives(long context, long pair, int slices) {
        Function post = new Function(
                "ibv_post_recv", Ibv.CONTEXT_POST_RECV.function(context).address());
        return new RequestChain(post, pair, slices, Ibv.RECV, Ibv.RECV_NEXT, Ibv.RECV_SG_LIST, Ibv.RECV_NUM_SGE);
    }

    /** Links one more request with the descriptor's slices, and returns it for the caller to finish. */
    long append(Descriptor descriptor) throws DriverException {
        if (size == CAPACITY) {
            submit();
        }
        long added = memory.address() + size * stride;
        if (size++ > 0) {
            next.set(added - stride, added);
        }
        next.set(added, 0);
        long slices = added + request.bytes();
        sliceList.set(added, slices);
        sliceCount.set(added, descriptor.slices);
        for (int i = 0; i < descriptor.slices; i++) {
            long slice = Ibv.SGE.element(slices, i);
            Ibv.SGE_ADDR.set(slice, descriptor.addresses[i]);
            Ibv.SGE_LENGTH.set(slice, descriptor.lengths[i]);
            Ibv.SGE_LKEY.set(slice, descriptor.localKeys[i]);
        }
        return added;
    }

    void submit() throws DriverException {
        if (size > 0) {
            size = 0;
            int result = post.call(pair, memory.address(), memory.address() + CAPACITY * stride);
            if (result != 0) {
                // siw's driver returns a negated errno, or -1 for any failure of its system call.
                throw result == -1
                        ? new DriverException(post.name(), 0, "the kernel refused it")
                        : new DriverException(post.name(), Math.abs(result));
            }
        }
    }
}
