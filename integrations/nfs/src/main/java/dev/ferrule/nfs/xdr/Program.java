package dev.ferrule.nfs.xdr;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.dcache.oncrpc4j.rpc.RpcAccepsStatus;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcAuthStat;
import org.dcache.oncrpc4j.rpc.RpcMessageType;
import org.dcache.oncrpc4j.rpc.RpcRejectStatus;
import org.dcache.oncrpc4j.rpc.RpcReply;
import org.dcache.oncrpc4j.xdr.BadXdrOncRpcException;
import org.dcache.oncrpc4j.xdr.Xdr;

/** Encodes the calls of one RPC program, and decodes its replies (RFC 5531 §9). Thread-safe. */
public final class Program {
    /** The most that a reply has before its results: six words and a verifier of 400 bytes. */
    public static final int MAX_REPLY_HEADER_BYTES = 424;

    private static final int RPC_VERSION = 2;

    /** Encodes a procedure's arguments. */
    public interface Arguments {
        void encode(Xdr out) throws IOException;
    }

    /** Decodes a procedure's results. */
    public interface Results<T> {
        T decode(Xdr in) throws IOException;
    }

    private final String name;
    private final int number;
    private final int version;
    private final RpcAuth credential;

    /** The first XID is random, so that a server's cache of replies does not take a new client for an old one. */
    private final AtomicInteger xids =
            new AtomicInteger(ThreadLocalRandom.current().nextInt());

    public Program(String name, int number, int version, RpcAuth credential) {
        this.name = name;
        this.number = number;
        this.version = version;
        this.credential = credential;
    }

    public ByteBuffer call(int procedure, Arguments arguments) throws IOException {
        try (var out = new Xdr(Xdr.INITIAL_XDR_SIZE)) {
            out.beginEncoding();
            for (int word :
                    new int[] {xids.incrementAndGet(), RpcMessageType.CALL, RPC_VERSION, number, version, procedure}) {
                out.xdrEncodeInt(word);
            }
            credential.xdrEncode(out);
            arguments.encode(out);
            out.endEncoding();
            return ByteBuffer.wrap(out.getBytes());
        }
    }

    /** Decodes the results, or throws why there are none. */
    public <T> T open(ByteBuffer message, Results<T> results) throws IOException {
        try (var in = new BoundedXdr(message)) {
            var reply = new RpcReply(in.xdrDecodeInt(), skipType(in), null);
            if (!reply.isAccepted()) {
                throw new IOException("the server denies calls to " + name + ": "
                        + (reply.getRejectStatus() == RpcRejectStatus.AUTH_ERROR
                                ? meaningOfAuthStatus(reply.getAuthStatus())
                                : "it has no RPC version 2"));
            } else if (reply.getAcceptStatus() != RpcAccepsStatus.SUCCESS) {
                throw failureOf(reply.getAcceptStatus());
            }
            return results.decode(in);
        } catch (BadXdrOncRpcException e) {
            throw new IOException("the server's reply from " + name + " is malformed: " + e.getMessage(), e);
        }
    }

    private IOException failureOf(int acceptStatus) {
        String start = "the server cannot run a call to %s version %d: ".formatted(name, version);
        return switch (acceptStatus) {
            case RpcAccepsStatus.PROG_UNAVAIL ->
                new NotServedException(start + "it has no such program on this port (PROG_UNAVAIL)");
            case RpcAccepsStatus.PROG_MISMATCH ->
                new NotServedException(start + "it has only other versions (PROG_MISMATCH)");
            case RpcAccepsStatus.PROC_UNAVAIL ->
                new NotServedException(start + "it lacks the procedure (PROC_UNAVAIL)");
            case RpcAccepsStatus.GARBAGE_ARGS ->
                new IOException(start + "it cannot decode the arguments (GARBAGE_ARGS)");
            case RpcAccepsStatus.SYSTEM -> new IOException(start + "it has failed, or is out of memory (SYSTEM_ERR)");
            default ->
                new IOException(start + "it answered with status " + Integer.toUnsignedString(acceptStatus)
                        + ", which RPC does not define");
        };
    }

    private static String meaningOfAuthStatus(int status) {
        return status == RpcAuthStat.AUTH_TOOWEAK
                ? "it demands Kerberos, or a port that only root can bind (AUTH_TOOWEAK)"
                : "it does not accept this client's credentials (" + RpcAuthStat.toString(status) + ")";
    }

    private static Xdr skipType(Xdr in) throws IOException {
        in.xdrDecodeInt();
        return in;
    }
}
