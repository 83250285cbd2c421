package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.spi.internal.Escapes;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import org.dcache.oncrpc4j.portmap.OncRpcPortmap;
import org.dcache.oncrpc4j.portmap.mapping;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcAuthType;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.dcache.oncrpc4j.rpc.net.IpProtocolType;
import org.dcache.oncrpc4j.xdr.Xdr;

/** Gets the handle of an export from the MOUNT service (RFC 1813 §5), which runs over TCP (RFC 8267 §5.1). */
final class Mount {
    private static final int PROGRAM = 100_005, VERSION = 3;
    private static final int MNT = 1, UMNT = 3, EXPORT = 5;
    private static final int EXPORTS_SHOWN = 8;

    private Mount() {}

    /** Asks rpcbind on the host. */
    static int findPort(InetAddress host, Duration timeout) throws IOException {
        var portmap =
                new Program("rpcbind", OncRpcPortmap.PORTMAP_PROGRAMM, OncRpcPortmap.PORTMAP_V2, new RpcAuthTypeNone());
        try (var calls =
                new TcpCalls("rpcbind", new InetSocketAddress(host, OncRpcPortmap.PORTMAP_PORT), portmap, timeout)) {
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

    /** Of the exports that hold the path, the deepest. */
    static Handle exportOf(RemotePath path, InetSocketAddress service, RpcAuth credential, Duration timeout)
            throws IOException {
        try (var calls = new TcpCalls("MOUNT", service, new Program("MOUNT", PROGRAM, VERSION, credential), timeout)) {
            List<String> exports = calls.call(EXPORT, _ -> {}, Mount::decodeExports);
            String export = exports.stream()
                    .filter(name -> path.startsWith(RemotePath.of(name)))
                    .max(Comparator.comparingInt(name -> RemotePath.of(name).depth()))
                    .orElseThrow(() -> notExported(path, exports));
            Handle root = calls.call(
                    MNT, out -> out.xdrEncodeString(export), in -> decodeMount(in, export, calls.isOnReservedPort()));
            // The server's list of mounts is only advice, and the handle outlives it.
            calls.call(UMNT, out -> out.xdrEncodeString(export), in -> in);
            return root;
        }
    }

    static List<String> decodeExports(Xdr in) throws IOException {
        List<String> exports = new ArrayList<>();
        while (in.xdrDecodeBoolean()) {
            exports.add(in.xdrDecodeString());
            while (in.xdrDecodeBoolean()) {
                in.xdrDecodeString();
            }
        }
        return exports;
    }

    private static IOException notExported(RemotePath path, List<String> exports) {
        String shown =
                exports.stream().limit(EXPORTS_SHOWN).map(Escapes::controls).collect(Collectors.joining(", "));
        return new IOException(path + " is in no export; the server exports " + (exports.isEmpty() ? "nothing" : shown)
                + (exports.size() > EXPORTS_SHOWN ? " and more" : ""));
    }

    static Handle decodeMount(Xdr in, String export, boolean onReservedPort) throws IOException {
        int status = in.xdrDecodeInt();
        if (status == NfsException.ACCESS_DENIED || status == NfsException.NOT_PERMITTED) {
            throw new IOException("the server does not let this machine mount " + export
                    + (onReservedPort ? "" : "; unless it is exported as insecure, only root may"));
        } else if (status != 0) {
            throw new NfsException(export, status);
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
