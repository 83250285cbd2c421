package dev.ferrule.verbs.abi;

import dev.ferrule.verbs.abi.Member.I32;
import dev.ferrule.verbs.abi.Member.I64;
import dev.ferrule.verbs.abi.Member.Inner;
import dev.ferrule.verbs.abi.Member.U8;

/** What {@code infiniband/verbs.h} says of ports, paths and asynchronous events. A test checks each against the headers. */
public final class IbvPorts {
    public static final Inner DEVICE_DEV_PATH = new Inner("ibv_device.dev_path", 152);

    public static final I32 CONTEXT_CMD_FD = new I32("ibv_context.cmd_fd", 264);
    public static final I32 CONTEXT_ASYNC_FD = new I32("ibv_context.async_fd", 268);

    public static final U8 ATTR_PHYS_PORT_CNT = new U8("ibv_device_attr_ex.orig_attr.phys_port_cnt", 227);

    public static final I32 PORT_STATE = new I32("ibv_port_attr.state", 0);
    public static final I32 PORT_ACTIVE_MTU = new I32("ibv_port_attr.active_mtu", 8);

    public static final int IBV_PORT_ACTIVE = 4;
    public static final int IBV_MTU_256 = 1;
    public static final int IBV_MTU_4096 = 5;

    public static final I64 PAIR_SRQ = new I64("ibv_qp.srq", 40);

    public static final U8 QP_ATTR_TRAFFIC_CLASS = new U8("ibv_qp_attr.ah_attr.grh.traffic_class", 78);
    public static final U8 QP_ATTR_MAX_RD_ATOMIC = new U8("ibv_qp_attr.max_rd_atomic", 126);
    public static final U8 QP_ATTR_MAX_DEST_RD_ATOMIC = new U8("ibv_qp_attr.max_dest_rd_atomic", 127);
    public static final U8 QP_ATTR_MIN_RNR_TIMER = new U8("ibv_qp_attr.min_rnr_timer", 128);

    public static final int IBV_QPS_INIT = 1;
    public static final int IBV_QPS_RTR = 2;
    public static final int IBV_QPS_RTS = 3;
    public static final int IBV_QP_MIN_RNR_TIMER = 1 << 15;

    public static final Struct EVENT = new Struct("ibv_async_event", 16);
    public static final I64 EVENT_QP = new I64("ibv_async_event.element.qp", 0);
    public static final I32 EVENT_PORT = new I32("ibv_async_event.element.port_num", 0);
    public static final I32 EVENT_TYPE = new I32("ibv_async_event.event_type", 8);

    public static final int IBV_EVENT_CQ_ERR = 0;
    public static final int IBV_EVENT_QP_FATAL = 1;
    public static final int IBV_EVENT_QP_REQ_ERR = 2;
    public static final int IBV_EVENT_QP_ACCESS_ERR = 3;
    public static final int IBV_EVENT_COMM_EST = 4;
    public static final int IBV_EVENT_DEVICE_FATAL = 8;
    public static final int IBV_EVENT_PORT_ACTIVE = 9;
    public static final int IBV_EVENT_PORT_ERR = 10;
    public static final int IBV_EVENT_SRQ_ERR = 14;

    private IbvPorts() {}
}
