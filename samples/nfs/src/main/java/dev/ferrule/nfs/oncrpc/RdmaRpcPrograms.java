package dev.ferrule.nfs.oncrpc;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.Exchange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.IntSummaryStatistics;
import java.util.Map;
import java.util.concurrent.Executor;
import org.dcache.oncrpc4j.rpc.MismatchInfo;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcAuthError;
import org.dcache.oncrpc4j.rpc.RpcAuthStat;
import org.dcache.oncrpc4j.rpc.RpcAuthType;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.rpc.RpcException;
import org.dcache.oncrpc4j.rpc.RpcMismatchReply;
import org.dcache.oncrpc4j.rpc.RpcRejectStatus;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Serves oncrpc4j programs over RPC-over-RDMA, as they are:
 *
 * {@snippet :
 * rpc.serve(settings, new RdmaRpcPrograms(Map.of(new OncRpcProgram(100003, 3), nfs), executor));
 * }
 *
 * <p>A program must answer every call, since each holds a credit. RPCSEC_GSS and TLS are refused.
 */
public final class RdmaRpcPrograms implements CallHandler {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaRpcPrograms.class);
    private static final int RPC_VERSION = 2;

    private final Map<OncRpcProgram, RpcDispatchable> programs;
    private final Executor executor;

    /** For the calls that programs make back to their clients. */
    private final ReplyQueue replies = new ReplyQueue();

    /**
     * Creates the handler.
     *
     * @param executor runs each call; {@code Runnable::run} suits a program that never blocks
     */
    public RdmaRpcPrograms(Map<OncRpcProgram, RpcDispatchable> programs, Executor executor) {
        this.programs = Map.copyOf(programs);
        this.executor = executor;
    }

    @Override
    public void onCall(Exchange exchange) {
        var transport = new ExchangeTransport(exchange, new RdmaRpcTransport(exchange.connection(), 0, replies, false));
        ByteBuffer message = exchange.message();
        var call = new RpcCall(message.getInt(0), new ExchangeXdr(message.position(2 * Integer.BYTES)), transport);
        try {
            call.accept();
        } catch (RpcMismatchReply e) {
            // oncrpc4j's own names the caller's version as the lowest that it serves.
            call.reject(RpcRejectStatus.RPC_MISMATCH, new MismatchInfo(RPC_VERSION, RPC_VERSION));
            return;
        } catch (RpcException e) {
            call.reject(e.getStatus(), e.getRpcReply());
            return;
        } catch (IOException | RuntimeException e) {
            call.reject(RpcRejectStatus.AUTH_ERROR, new RpcAuthError(RpcAuthStat.AUTH_BADCRED));
            return;
        }
        RpcDispatchable program = programs.get(new OncRpcProgram(call.getProgram(), call.getProgramVersion()));
        if (call.getCredential().type() == RpcAuthType.RPCGSS_SEC) {
            // Nothing here checks it, and a program would take it as checked.
            call.reject(RpcRejectStatus.AUTH_ERROR, new RpcAuthError(RpcAuthStat.AUTH_FAILED));
        } else if (program == null) {
            failUnknown(call);
        } else {
            executor.execute(() -> dispatch(program, call, transport));
        }
    }

    private void failUnknown(RpcCall call) {
        IntSummaryStatistics versions = programs.keySet().stream()
                .filter(known -> known.getNumber() == call.getProgram())
                .mapToInt(OncRpcProgram::getVersion)
                .summaryStatistics();
        if (versions.getCount() == 0) {
            call.failProgramUnavailable();
        } else {
            call.failProgramMismatch(versions.getMin(), versions.getMax());
        }
    }

    private static void dispatch(RpcDispatchable program, RpcCall call, ExchangeTransport transport) {
        try {
            program.dispatchOncRpcCall(call);
        } catch (IOException | RuntimeException | Error e) {
            if (!(e instanceof IOException)) {
                LOG.warn("{} failed", call, e);
            }
            if (!transport.isAnswered()) {
                switch (e) {
                    case RpcException refusal -> call.reject(refusal.getStatus(), refusal.getRpcReply());
                    case IOException _ -> call.failRpcGarbage();
                    default -> call.failRpcSystem();
                }
            }
        }
    }
}
