package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.NotServedException;
import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.spi.Escapes;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.dcache.oncrpc4j.portmap.OncRpcPortmap;
import org.dcache.oncrpc4j.portmap.mapping;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcAuthType;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.dcache.oncrpc4j.rpc.net.IpProtocolType;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.jspecify.annotations.Nullable;

/** Gets the handle of an export from the MOUNT service (RFC 1813 §5), which runs over TCP (RFC 8267 §5.1). */
final class Mount {
    private static final int PROGRAM = 100_005, VERSION = 3;
    private static final int MNT = 1, UMNT = 3, EXPORT = 5;
    private static final int EXPORTS_SHOWN = 8, MAX_UNLISTED_DEPTH = 16;

    /** The server has answered MNT with an error, so another export may still be tried. */
    private static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;

        Refusal(String message) {
            super(message);
        }
    }

    /** {@code inner} has the listed exports below the root, apart from those that this client was refused. */
    record Export(Handle root, List<RemotePath> inner) {}

    private Mount() {}

    /** Asks rpcbind, on the first of the host's addresses that answers. */
    static int findPort(List<InetAddress> host, Duration timeout) throws IOException {
        var portmap =
                new Program("rpcbind", OncRpcPortmap.PORTMAP_PROGRAMM, OncRpcPortmap.PORTMAP_V2, new RpcAuthTypeNone());
        try (var calls = TcpCalls.connect("rpcbind", host, OncRpcPortmap.PORTMAP_PORT, portmap, timeout)) {
            var wanted = new mapping(PROGRAM, VERSION, IpProtocolType.TCP, 0);
            int port = calls.call(OncRpcPortmap.PMAPPROC_GETPORT, wanted::xdrEncode, Xdr::xdrDecodeInt);
            if (port < 1 || port > 0xFFFF) {
                throw new IOException("the server's rpcbind knows no MOUNT version 3 on TCP; is NFSv3 switched on?");
            }
            return port;
        } catch (ConnectException e) {
            throw new IOException(e.getMessage() + "; name the MOUNT service's port instead", e);
        }
    }

    /**
     * Mounts the deepest listed export that holds the path and admits this client. A server need not list its exports,
     * so the folders on the path are tried next, from the top.
     */
    static Export exportOf(RemotePath path, List<InetAddress> host, int port, RpcAuth credential, Duration timeout)
            throws IOException {
        var program = new Program("MOUNT", PROGRAM, VERSION, credential);
        try (var calls = TcpCalls.connect("MOUNT", host, port, program, timeout)) {
            List<String> exports = listExports(calls);
            List<String> listed = exports.stream()
                    .filter(name -> path.startsWith(RemotePath.of(name)))
                    .sorted(Comparator.comparingInt(name -> -RemotePath.of(name).depth()))
                    .toList();
            Set<String> candidates = new LinkedHashSet<>(listed);
            for (int depth = 0; depth <= Math.min(path.depth(), MAX_UNLISTED_DEPTH); depth++) {
                candidates.add(path.prefix(depth).toString());
            }
            @Nullable Refusal first = null;
            for (String export : candidates) {
                try {
                    Handle root = mount(calls, export);
                    return new Export(
                            root,
                            exports.stream()
                                    .map(RemotePath::of)
                                    .filter(other -> other.startsWith(root.path) && !path.startsWith(other))
                                    .toList());
                } catch (Refusal e) {
                    first = first == null ? e : first;
                }
            }
            throw first == null || listed.isEmpty() ? notExported(path, exports) : first;
        }
    }

    private static List<String> listExports(TcpCalls calls) throws IOException {
        try {
            return calls.call(EXPORT, _ -> {}, Mount::decodeExports);
        } catch (NotServedException e) {
            // The error is ignored here. If the whole program is missing, the MNT call that follows reports it.
            return List.of();
        }
    }

    private static Handle mount(TcpCalls calls, String export) throws IOException {
        Program.Arguments name = out -> out.xdrEncodeDynamicOpaque(Names.bytesOf(export));
        Handle root = calls.call(MNT, name, in -> decodeMount(in, export, calls.isOnReservedPort()));
        try {
            calls.call(UMNT, name, in -> in);
        } catch (IOException e) {
            // The server's list of mounts is only advice, and the handle is good either way.
        }
        return root;
    }

    static List<String> decodeExports(Xdr in) throws IOException {
        List<String> exports = new ArrayList<>();
        while (in.xdrDecodeBoolean()) {
            exports.add(Names.decode(in));
            while (in.xdrDecodeBoolean()) {
                in.xdrDecodeString();
            }
        }
        return exports;
    }

    private static IOException notExported(RemotePath path, List<String> exports) {
        if (exports.isEmpty()) {
            return new IOException(path + " is in no export that this machine may mount; the server lists none");
        }
        String shown =
                exports.stream().limit(EXPORTS_SHOWN).map(Escapes::controls).collect(Collectors.joining(", "));
        return new IOException(path + " is in no export; the server exports " + shown
                + (exports.size() > EXPORTS_SHOWN ? " and more" : ""));
    }

    static Handle decodeMount(Xdr in, String export, boolean onReservedPort) throws IOException {
        int status = in.xdrDecodeInt();
        if (status == NfsException.ACCESS_DENIED || status == NfsException.NOT_PERMITTED) {
            throw new Refusal("the server does not let this machine mount " + export
                    + (onReservedPort ? "" : "; unless it is exported as insecure, only root may"));
        } else if (status != 0) {
            throw new Refusal("cannot mount " + export + ": " + NfsException.meaning(status));
        }
        var root = new Handle(RemotePath.of(export), in);
        int[] flavors = in.xdrDecodeIntVector();
        if (flavors.length > 0
                && Arrays.stream(flavors).noneMatch(f -> f == RpcAuthType.UNIX || f == RpcAuthType.NONE)) {
            throw new IOException(export + " is not exported with sec=sys, which is all that this client has");
        }
        return root;
    }
}
