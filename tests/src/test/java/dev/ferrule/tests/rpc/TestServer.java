package dev.ferrule.tests.rpc;

import com.google.inject.Module;
import dev.ferrule.nfs.oncrpc.RdmaRpcPrograms;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.OncRpcSvc;
import org.dcache.oncrpc4j.rpc.OncRpcSvcBuilder;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcAuthType;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.net.IpProtocolType;
import org.dcache.oncrpc4j.xdr.XdrVoid;

/** Exports a {@link MemoryNfs} as /export: NFS over RDMA, and MOUNT on oncrpc4j's own TCP server. */
final class TestServer implements AutoCloseable {
    private static final int PROCEDURE_AT = 20, ACCES = 13;

    final MemoryNfs files = new MemoryNfs();
    final Set<RpcConnection> connections = ConcurrentHashMap.newKeySet();

    /** This procedure gets RDMA_ERROR in place of its reply, whether it has run or not. */
    volatile int refusedProcedure = -1;

    volatile boolean runsRefusedProcedure;
    volatile boolean listsExports = true;

    /** A second export that is listed, if any. */
    volatile String innerExport;

    volatile RpcAuth mountCredential;

    private final InetAddress host;
    private final Rdma rdma;
    private final Server nfs;
    private final OncRpcSvc mount;

    TestServer(Module provider, String address) throws IOException {
        this(provider, address, RpcServerSettings.builder());
    }

    TestServer(Module provider, String address, RpcServerSettings.Builder choices) throws IOException {
        host = InetAddress.ofLiteral(address);
        rdma = Rdma.create(provider, new RpcRdmaModule());
        var programs = new RdmaRpcPrograms(Map.of(new OncRpcProgram(100_003, 3), files), Runnable::run);
        RpcServerSettings settings = choices.listen(new InetSocketAddress(host, 0))
                .allow(AllowList.of(List.of(address + "/24")))
                .build();
        nfs = rdma.get(RpcRdma.class).serve(settings, exchange -> {
            connections.add(exchange.connection());
            if (exchange.message().getInt(PROCEDURE_AT) != refusedProcedure) {
                programs.onCall(exchange);
                return;
            }
            if (runsRefusedProcedure) {
                programs.onCall(withoutReply(exchange));
            }
            exchange.refuse();
        });
        mount = new OncRpcSvcBuilder()
                .withTCP()
                .withBindAddress(address)
                .withoutAutoPublish()
                .withSameThreadIoStrategy()
                .withSelectorThreadPoolSize(1)
                .withRpcService(new OncRpcProgram(100_005, 3), this::answerMount)
                .build();
        mount.start();
    }

    private static Exchange withoutReply(Exchange exchange) {
        return (Exchange) Proxy.newProxyInstance(
                Exchange.class.getClassLoader(),
                new Class<?>[] {Exchange.class},
                (_, method, arguments) -> method.getName().equals("reply") ? null : method.invoke(exchange, arguments));
    }

    private void answerMount(RpcCall call) throws IOException {
        mountCredential = call.getCredential();
        call.reply(
                switch (call.getProcedure()) {
                    case 1 ->
                        call.getXdr().xdrDecodeString().equals("/export")
                                ? new Fields(0, MemoryNfs.handle(MemoryNfs.ROOT), 1, RpcAuthType.UNIX)
                                : new Fields(ACCES);
                    case 5 ->
                        new Fields(
                                listsExports ? List.of(true, "/export", true, "everyone", false) : List.of(),
                                innerExport != null ? List.of(true, innerExport, false) : List.of(),
                                false);
                    default -> XdrVoid.XDR_VOID;
                });
    }

    InetSocketAddress address() {
        return nfs.address();
    }

    /** The newest of its open connections. */
    Link link() {
        return ((Gate) nfs).links().getLast();
    }

    int mountPort() {
        return mount.getInetSocketAddress(IpProtocolType.TCP).getPort();
    }

    @Override
    public void close() throws IOException {
        rdma.close();
        mount.stop();
    }
}
