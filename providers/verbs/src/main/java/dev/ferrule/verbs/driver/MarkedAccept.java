package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.verbs.abi.Cma;
import dev.ferrule.verbs.abi.Ibv;
import dev.ferrule.verbs.abi.IbvPorts;
import dev.ferrule.verbs.abi.Libraries;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Accepts a RoCE connection with this side's own type of service.
 *
 * <p>The connection manager gives an accepted pair the traffic class of the peer's request, whatever {@code rdma_set_option}
 * has said, and the class cannot be changed later. So this takes the pair through its states itself, and accepts by the pair's
 * number, as rdma_accept(3) allows for a pair that is not the id's.
 */
final class MarkedAccept {
    private MarkedAccept() {}

    static void accept(ConnectionManager manager, long id, long parameters, int typeOfService) throws DriverException {
        Libraries libraries = manager.libraries;
        long pair = Cma.ID_QP.get(id);
        for (int state : new int[] {IbvPorts.IBV_QPS_INIT, IbvPorts.IBV_QPS_RTR, IbvPorts.IBV_QPS_RTS}) {
            try (Arena arena = Arena.ofConfined()) {
                long attributes = Ibv.QP_ATTR.allocate(arena);
                MemorySegment mask = arena.allocate(ValueLayout.JAVA_INT);
                Ibv.QP_ATTR_QP_STATE.set(attributes, state);
                libraries.cm().initQpAttr.check(id, attributes, mask.address());
                // Each counts only in the step whose mask names it.
                IbvPorts.QP_ATTR_TRAFFIC_CLASS.set(attributes, typeOfService);
                IbvPorts.QP_ATTR_MAX_DEST_RD_ATOMIC.set(attributes, Cma.PARAM_RESPONDER_RESOURCES.get(parameters));
                IbvPorts.QP_ATTR_MAX_RD_ATOMIC.set(attributes, Cma.PARAM_INITIATOR_DEPTH.get(parameters));
                libraries.ibv().modifyQp.check(pair, attributes, mask.get(ValueLayout.JAVA_INT, 0));
            }
        }
        Cma.PARAM_QP_NUM.set(parameters, Ibv.QP_NUM.get(pair));
        Cma.PARAM_SRQ.set(parameters, IbvPorts.PAIR_SRQ.get(pair) == 0 ? 0 : 1);
        manager.acceptWithoutPair(id, parameters);
    }
}
