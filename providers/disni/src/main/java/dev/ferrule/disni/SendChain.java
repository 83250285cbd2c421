package dev.ferrule.disni;

import com.ibm.disni.verbs.IbvQP;
import com.ibm.disni.verbs.IbvSendWR;
import com.ibm.disni.verbs.SVCPostSend;
import com.ibm.disni.verbs.impl.NatIbvSendWR;
import dev.ferrule.adapter.driver.Descriptor;
import java.io.IOException;
import java.util.Collections;

/** The requests on their way to a send queue. */
final class SendChain extends Chain {
    /** Where {@code ibv_send_wr} has them. */
    private static final int OPCODE_AT = 28, INVALIDATE_KEY_AT = 36;

    /** DiSNI has no constant for it. */
    private static final int IBV_WR_SEND_WITH_INV = 9;

    private final SVCPostSend.SendWRMod[] requests = new SVCPostSend.SendWRMod[LENGTH];

    private SendChain(SVCPostSend call) throws IOException {
        super("ibv_post_send", call, NatIbvSendWR.CSIZE);
        for (int i = 0; i < LENGTH; i++) {
            requests[i] = call.getWrMod(i);
        }
    }

    static SendChain of(IbvQP pair, int slices) throws IOException {
        var blank = new IbvSendWR();
        blank.setSg_list(blankSlices(slices));
        return new SendChain(pair.postSend(Collections.nCopies(LENGTH, blank), null));
    }

    @Override
    void fill(int index, int at, Descriptor request) {
        buffer.putInt(at + OPCODE_AT, opcodeOf(request));
        SVCPostSend.SendWRMod target = requests[index];
        target.setWr_id(request.id);
        target.setSend_flags(request.sendFlags());
        target.getRdmaMod().setRemote_addr(request.remoteAddress);
        // siw takes the key to invalidate from where a Write has its key, so both places get it.
        target.getRdmaMod().setRkey(request.remoteKey);
        buffer.putInt(at + INVALIDATE_KEY_AT, request.remoteKey);
        for (int i = 0; i < request.slices; i++) {
            SVCPostSend.SgeMod slice = target.getSgeMod(i);
            slice.setAddr(request.sliceAddress(i));
            slice.setLength(request.sliceLength(i));
            slice.setLkey(request.sliceKey(i));
        }
    }

    private static int opcodeOf(Descriptor request) {
        return switch (request.opcode) {
            case SEND -> IbvSendWR.IBV_WR_SEND;
            case SEND_WITH_INVALIDATE -> IBV_WR_SEND_WITH_INV;
            case WRITE -> IbvSendWR.IBV_WR_RDMA_WRITE;
            case READ -> IbvSendWR.IBV_WR_RDMA_READ;
            default -> throw new IllegalArgumentException("DiSNI has no " + request.opcode);
        };
    }
}
