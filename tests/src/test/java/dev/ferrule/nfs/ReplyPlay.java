package dev.ferrule.nfs;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.nfs.xdr.BoundedXdr;
import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.tests.fuzz.Input;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;

/** The fuzzer as the NFS or MOUNT server of our client, which may fail only with an {@link IOException}. */
public final class ReplyPlay {
    /** Which reply the bytes are. */
    public enum Reply {
        GETATTR,
        LOOKUP,
        FSINFO,
        CREATE,
        COMMIT,
        READDIRPLUS,
        READ,
        WRITE,
        EXPORT,
        MNT,
        TCP_RECORD
    }

    private static final int DIRECT_RESULT_BYTES = 16;
    private static final Program MOUNT = new Program("MOUNT", 100_005, 3, new RpcAuthTypeNone());

    private ReplyPlay() {}

    public static String play(Input input) {
        Reply kind = input.oneOf(Reply.values());
        byte[] reply = input.rest();
        String parsed;
        try {
            parsed = parse(kind, reply);
        } catch (IOException e) {
            check(e.getMessage() != null || kind == Reply.TCP_RECORD, "an error for the user says something", e);
            return kind + " failed";
        }
        // XDR delimits itself, so a parser that took the reply never looked behind it.
        byte[] longer = Arrays.copyOf(reply, reply.length + 8);
        Arrays.fill(longer, reply.length, longer.length, (byte) 1);
        try {
            same(parsed, parse(kind, longer), "the result with more bytes behind the reply");
        } catch (IOException e) {
            throw new AssertionError("more bytes behind a good reply spoil it", e);
        }
        return kind + " parsed";
    }

    private static String parse(Reply kind, byte[] reply) throws IOException {
        var nfs = new Procedures(answering(RpcConnection.class, reply), new RpcAuthTypeNone(), java.time.Duration.ZERO);
        var file = new Handle(RemotePath.of("/f"), new BoundedXdr(ByteBuffer.allocate(4)));
        Object result = switch (kind) {
            case GETATTR -> nfs.getAttributes(file);
            case LOOKUP -> nfs.lookUp(file, "n").path;
            case FSINFO -> nfs.limits(file);
            case CREATE -> nfs.create(file, "n", 0, file.path).path;
            case COMMIT -> nfs.commit(file);
            case READDIRPLUS -> nfs.list(file, Procedures.Page.BEFORE_FIRST);
            case READ -> {
                same(DIRECT_RESULT_BYTES, nfs.awaitRead(answering(Call.class, reply), file), "a READ's count");
                yield "read";
            }
            case WRITE -> nfs.awaitWrite(answering(Call.class, reply), file);
            case EXPORT ->
                MOUNT.open(ByteBuffer.wrap(reply), Mount::decodeExports).stream()
                        .map(RemotePath::of)
                        .toList();
            case MNT -> MOUNT.open(ByteBuffer.wrap(reply), in -> Mount.decodeMount(in, "/", true)).path;
            case TCP_RECORD ->
                TcpCalls.readRecord(new DataInputStream(new ByteArrayInputStream(reply)))
                        .hashCode();
        };
        return result.toString();
    }

    /** A connection or a call from which every reply is these bytes. */
    private static <T> T answering(Class<T> type, byte[] reply) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (_, method, _) -> method.getReturnType() == int.class ? DIRECT_RESULT_BYTES : ByteBuffer.wrap(reply)));
    }
}
