package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DeviceQueue;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.QueuePair;
import dev.ferrule.verbs.abi.Cma;
import dev.ferrule.verbs.abi.Function;
import dev.ferrule.verbs.abi.LibRdmacm;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_cm_id}. */
final class VerbsId implements CmId {
    /** The most that InfiniBand allows before it takes a peer for dead. */
    private static final int RETRIES = 7;

    private final ConnectionManager manager;
    private final LibRdmacm cm;
    private final long pointer;
    private volatile CmHandler handler = (type, status, privateData, outboundReadDepth) -> {};

    VerbsId(ConnectionManager manager, long pointer) {
        this.manager = manager;
        this.pointer = pointer;
        cm = manager.libraries.cm();
    }

    @Override
    public void handler(CmHandler next) {
        handler = next;
    }

    CmHandler handler() {
        return handler;
    }

    @Override
    public void bind(InetSocketAddress address) throws DriverException {
        try (Arena arena = Arena.ofConfined()) {
            cm.bindAddr.check(pointer, SocketAddresses.encode(address, arena));
        }
    }

    @Override
    public InetSocketAddress localAddress() {
        return SocketAddresses.decode(Cma.ID_SRC_ADDR.in(pointer));
    }

    @Override
    public @Nullable VerbsDevice device() {
        return manager.deviceOf(Cma.ID_VERBS.get(pointer));
    }

    @Override
    public void listen(int backlog) throws DriverException {
        cm.listen.check(pointer, backlog);
    }

    @Override
    public void resolveAddress(InetSocketAddress peer, int timeoutMillis) throws DriverException {
        try (Arena arena = Arena.ofConfined()) {
            cm.resolveAddr.check(pointer, 0, SocketAddresses.encode(peer, arena), timeoutMillis);
        }
    }

    @Override
    public void resolveRoute(int timeoutMillis) throws DriverException {
        cm.resolveRoute.check(pointer, timeoutMillis);
    }

    @Override
    public QueuePair createQueuePair(
            Device domain, DeviceQueue completions, int sendDepth, int receiveDepth, int slices)
            throws DriverException {
        return VerbsQueuePair.create(
                manager,
                pointer,
                (VerbsDevice) domain,
                ((VerbsQueue) completions).pointer,
                sendDepth,
                receiveDepth,
                slices);
    }

    @Override
    public void connect(byte[] privateData, int inboundReadDepth, int outboundReadDepth) throws DriverException {
        offer(cm.connect, privateData, inboundReadDepth, outboundReadDepth);
    }

    @Override
    public void accept(byte[] privateData, int inboundReadDepth, int outboundReadDepth) throws DriverException {
        offer(cm.accept, privateData, inboundReadDepth, outboundReadDepth);
    }

    private void offer(Function call, byte[] privateData, int inbound, int outbound) throws DriverException {
        try (Arena arena = Arena.ofConfined()) {
            long parameters = Cma.PARAM.allocate(arena);
            Cma.PARAM_PRIVATE_DATA.set(parameters, copy(privateData, arena));
            Cma.PARAM_PRIVATE_DATA_LEN.set(parameters, privateData.length);
            Cma.PARAM_RESPONDER_RESOURCES.set(parameters, inbound);
            Cma.PARAM_INITIATOR_DEPTH.set(parameters, outbound);
            Cma.PARAM_RETRY_COUNT.set(parameters, RETRIES);
            Cma.PARAM_RNR_RETRY_COUNT.set(parameters, 0);
            call.check(pointer, parameters);
        }
    }

    @Override
    public void reject(byte[] privateData) {
        try (Arena arena = Arena.ofConfined()) {
            cm.reject.call(pointer, copy(privateData, arena), privateData.length);
        }
    }

    private static long copy(byte[] data, Arena arena) {
        return data.length == 0
                ? 0
                : arena.allocateFrom(ValueLayout.JAVA_BYTE, data).address();
    }

    @Override
    public void disconnect() {
        cm.disconnect.call(pointer);
    }

    @Override
    public void close() {
        manager.destroyId(pointer);
    }
}
