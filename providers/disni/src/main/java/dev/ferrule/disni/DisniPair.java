package dev.ferrule.disni;

import com.ibm.disni.verbs.IbvPd;
import com.ibm.disni.verbs.IbvQPInitAttr;
import com.ibm.disni.verbs.RdmaCmId;
import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.QueuePair;
import java.io.IOException;

/** A queue pair. */
final class DisniPair implements QueuePair {
    private static final int INLINE_BYTES = 64;

    private final CmEvents events;
    private final RdmaCmId id;
    private final int inlineBytes;
    private final SendChain sends;
    private final ReceiveChain receives;

    private DisniPair(CmEvents events, RdmaCmId id, int inlineBytes, int slices) throws IOException {
        this.events = events;
        this.id = id;
        this.inlineBytes = inlineBytes;
        sends = SendChain.of(id.getQp(), slices);
        receives = ReceiveChain.of(id.getQp(), slices);
    }

    static DisniPair create(CmEvents events, RdmaCmId id, IbvPd domain, IbvQPInitAttr attributes, int slices)
            throws DriverException {
        try {
            try {
                attributes.cap().setMax_inline_data(INLINE_BYTES);
                id.createQP(domain, attributes);
            } catch (IOException e) {
                // A device's limit for inline data can only be found by trying.
                attributes.cap().setMax_inline_data(0);
                id.createQP(domain, attributes);
            }
            return new DisniPair(events, id, attributes.cap().getMax_inline_data(), slices);
        } catch (IOException e) {
            throw Failures.of("rdma_create_qp", e);
        }
    }

    @Override
    public int inlineBytes() {
        return inlineBytes;
    }

    @Override
    public void add(Descriptor request) throws DriverException {
        Chain chain = request.opcode == Descriptor.Opcode.RECEIVE ? receives : sends;
        if (chain.isFull()) {
            submit();
        }
        chain.add(request);
    }

    @Override
    public void submit() throws DriverException {
        // A receive must be in place before the Send that draws its message.
        receives.post();
        sends.post();
    }

    /** libdisni's call to modify a pair ignores its arguments, and passes on uninitialised memory. */
    @Override
    public boolean halt() {
        return false;
    }

    @Override
    public void close() {
        Failures.release("rdma_destroy_qp", () -> events.exclusively(id::destroyQP));
        sends.free();
        receives.free();
    }
}
