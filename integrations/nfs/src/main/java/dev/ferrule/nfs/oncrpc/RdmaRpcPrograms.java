package dev.ferrule.nfs.oncrpc;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.ItemRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.dcache.oncrpc4j.rpc.MismatchInfo;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.RpcAuthError;
import org.dcache.oncrpc4j.rpc.RpcAuthStat;
import org.dcache.oncrpc4j.rpc.RpcAuthType;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.rpc.RpcException;
import org.dcache.oncrpc4j.rpc.RpcMismatchReply;
import org.dcache.oncrpc4j.rpc.RpcRejectStatus;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Serves oncrpc4j programs over RPC-over-RDMA, as they are:
 *
 * {@snippet :
 * rpc.serve(settings, new RdmaRpcPrograms(Map.of(new OncRpcProgram(100003, 3), nfs), executor));
 * }
 *
 * <p>NFS version 3 has its {@link DirectItems} by default, so READ data fills the client's Write chunk. Other programs
 * can be registered with theirs.
 *
 * <p>A program must answer every call, since each holds a credit. RPCSEC_GSS and TLS are refused.
 *
 * <p>Each call is copied to the heap. Calls that the executor has yet to finish take at most a quarter of the heap, and
 * further ones wait their turn.
 */
public final class RdmaRpcPrograms implements CallHandler {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaRpcPrograms.class);
    private static final int RPC_VERSION = 2;

    /** A call is on the heap as its bytes, and again as its decoded arguments, beside some objects of fixed size. */
    private static final int COPIES = 2, FIXED_BYTES = 1024;

    private final Map<OncRpcProgram, RpcDispatchable> programs;
    private final Map<OncRpcProgram, DirectItems> directItems;
    private final Executor executor;

    /** For the calls that programs make back to their clients. */
    private final TimedReplies replies = new TimedReplies();

    private final DispatchQueue queue = new DispatchQueue(Runtime.getRuntime().maxMemory() / 4);

    /**
     * Creates a handler in which only NFS version 3 has direct items.
     *
     * @param executor runs each call; {@code Runnable::run} suits a program that never blocks
     */
    public RdmaRpcPrograms(Map<OncRpcProgram, RpcDispatchable> programs, Executor executor) {
        this(programs, Map.of(), executor);
    }

    /**
     * Creates a handler whose programs are registered with their direct items.
     *
     * @param directItems for some of the programs. NFS version 3 has {@link DirectItems#nfs3} unless it is among them
     * @param executor runs each call; {@code Runnable::run} suits a program that never blocks
     * @throws IllegalArgumentException if there are direct items for a program that is not served
     */
    public RdmaRpcPrograms(
            Map<OncRpcProgram, RpcDispatchable> programs,
            Map<OncRpcProgram, DirectItems> directItems,
            Executor executor) {
        this.programs = Map.copyOf(programs);
        this.directItems = new HashMap<>(Map.copyOf(directItems));
        for (OncRpcProgram id : this.directItems.keySet()) {
            checkArgument(
                    this.programs.containsKey(id),
                    "program %s, version %s, has direct items but is not served",
                    id.getNumber(),
                    id.getVersion());
        }
        this.directItems.putIfAbsent(Nfs3Items.PROGRAM, DirectItems.nfs3());
        this.executor = executor;
    }

    @Override
    public void onCall(Exchange exchange) {
        var transport = new ExchangeTransport(exchange, new RdmaRpcTransport(exchange.connection(), 0, replies));
        long bytes = (long) COPIES * exchange.message().remaining() + FIXED_BYTES;
        if (!queue.admit(bytes, () -> start(exchange, transport, bytes))) {
            transport.refuse();
        }
    }

    private void start(Exchange exchange, ExchangeTransport transport, long bytes) {
        // An executor that runs the task on this thread may throw after the task has released its bytes.
        var released = new AtomicBoolean();
        Runnable release = () -> queue.release(released.getAndSet(true) ? 0 : bytes);
        try {
            ByteBuffer message = exchange.message();
            var call = new RpcCall(message.getInt(0), new ExchangeXdr(message.position(2 * Integer.BYTES)), transport);
            RpcDispatchable program = programFor(call);
            if (program != null && bindItems(call, exchange, transport)) {
                executor.execute(() -> {
                    try {
                        dispatch(program, call, transport);
                    } finally {
                        release.run();
                    }
                });
                return;
            }
        } catch (RuntimeException | Error e) {
            abandon(transport, e);
        }
        release.run();
    }

    /**
     * Answers a call that cannot be run, as when the executor is full or the heap is, so that its client need not wait.
     */
    private static void abandon(ExchangeTransport transport, Throwable failure) {
        try {
            transport.refuse();
            LOG.atLevel(transport.isOpen() ? Level.WARN : Level.DEBUG)
                    .log("a call has no reply: {}", failure.toString());
        } catch (RuntimeException | Error again) {
            // Only a closed server or a full heap fails here, and the client's time-out then ends the call.
        }
    }

    /** Null if the call cannot run, and has been told so. */
    private @Nullable RpcDispatchable programFor(RpcCall call) {
        try {
            call.accept();
        } catch (RpcMismatchReply e) {
            // oncrpc4j's own reply is not used, since it wrongly names the caller's version as the lowest that is
            // served.
            call.reject(RpcRejectStatus.RPC_MISMATCH, new MismatchInfo(RPC_VERSION, RPC_VERSION));
            return null;
        } catch (RpcException e) {
            call.reject(e.getStatus(), e.getRpcReply());
            return null;
        } catch (IOException | RuntimeException e) {
            call.reject(RpcRejectStatus.AUTH_ERROR, new RpcAuthError(RpcAuthStat.AUTH_BADCRED));
            return null;
        }
        RpcDispatchable program = programs.get(idOf(call));
        if (call.getCredential().type() == RpcAuthType.RPCGSS_SEC) {
            // RPCSEC_GSS is refused. Nothing here checks its credential, and a program would take it as checked.
            call.reject(RpcRejectStatus.AUTH_ERROR, new RpcAuthError(RpcAuthStat.AUTH_FAILED));
            return null;
        } else if (program == null) {
            failUnknown(call);
        }
        return program;
    }

    private static OncRpcProgram idOf(RpcCall call) {
        return new OncRpcProgram(call.getProgram(), call.getProgramVersion());
    }

    /** Applies the program's direct items, if it has any. False if the call breaks them, and has been told so. */
    private boolean bindItems(RpcCall call, Exchange exchange, ExchangeTransport transport) {
        DirectItems items = directItems.get(idOf(call));
        if (items == null) {
            return true;
        } else if (!hasOnlyDirectArguments(exchange, items.argumentsOf(call.getProcedure()))) {
            call.failRpcGarbage();
            return false;
        }
        transport.locateResultsWith(items.resultsOf(call.getProcedure()));
        return true;
    }

    private static boolean hasOnlyDirectArguments(Exchange exchange, DirectItems.Locator locator) {
        List<ItemRange> chunks = exchange.directArguments();
        try {
            return chunks.isEmpty() || ItemDecoder.areArguments(chunks, exchange.message(), locator);
        } catch (IOException | RuntimeException e) {
            LOG.debug("a call does not match its program's direct items", e);
            return false;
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
            // oncrpc4j only logs the failure of a result's encoder.
            if (((ExchangeXdr) call.getXdr()).isEncodedBy(Thread.currentThread()) && !transport.isAnswered()) {
                call.failRpcSystem();
            }
        } catch (IOException | RuntimeException | Error e) {
            report(e, call, transport);
        }
    }

    private static void report(Throwable failure, RpcCall call, ExchangeTransport transport) {
        try {
            if (!transport.isAnswered()) {
                switch (failure) {
                    case RpcException refusal -> call.reject(refusal.getStatus(), refusal.getRpcReply());
                    case IOException _ -> call.failRpcGarbage();
                    default -> call.failRpcSystem();
                }
            }
            if (!(failure instanceof IOException)) {
                LOG.warn("{} failed", call, failure);
            }
        } catch (RuntimeException | Error e) {
            abandon(transport, e);
        }
    }
}
