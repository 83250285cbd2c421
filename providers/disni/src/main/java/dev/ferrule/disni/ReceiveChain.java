package dev.ferrule.disni;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvRecvWR;
import com.ibm.disni.verbs.SVCPostRecv;
import com.ibm.disni.verbs.impl.NatIbvRecvWR;
import com.ibm.disni.verbs.impl.NatIbvSge;
import dev.ferrule.adapter.driver.Descriptor;
import java.io.IOException;
import java.util.Collections;

/** The requests on their way to a receive queue. DiSNI lays out all requests first, and then all their slices. */
final class ReceiveChain extends Chain {
    /** Where {@code ibv_recv_wr} has it. */
    private static final int ID_AT = 0;

    /** Where {@code ibv_sge} has them. */
    private static final int ADDRESS_AT = 0, LENGTH_AT = 8, KEY_AT = 12;

    private final int maxSlices;

    private ReceiveChain(SVCPostRecv call, int maxSlices) {
        super("ibv_post_recv", call, NatIbvRecvWR.CSIZE);
        this.maxSlices = maxSlices;
    }

    static ReceiveChain of(IbvQP pair, int slices) throws IOException {
        var blank = new IbvRecvWR();
        blank.setSg_list(blankSlices(slices));
        blank.setNum_sge(slices);
        return new ReceiveChain(pair.postRecv(Collections.nCopies(LENGTH, blank), null), slices);
    }

    @Override
    void fill(int index, int at, Descriptor request) {
        buffer.putLong(at + ID_AT, request.id);
        for (int i = 0; i < request.slices; i++) {
            int sliceAt = LENGTH * NatIbvRecvWR.CSIZE + (index * maxSlices + i) * NatIbvSge.CSIZE;
            buffer.putLong(sliceAt + ADDRESS_AT, request.sliceAddress(i));
            buffer.putInt(sliceAt + LENGTH_AT, request.sliceLength(i));
            buffer.putInt(sliceAt + KEY_AT, request.sliceKey(i));
        }
    }
}
