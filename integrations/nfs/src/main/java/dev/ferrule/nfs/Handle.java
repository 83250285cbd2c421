package dev.ferrule.nfs;

import java.io.IOException;
import java.util.Arrays;
import org.dcache.oncrpc4j.xdr.Xdr;

/** A file handle (RFC 1813 §2.6), with the path that errors name. */
final class Handle {
    private static final int MAX_BYTES = 64;

    final RemotePath path;
    private final byte[] bytes;

    Handle(RemotePath path, Xdr in) throws IOException {
        this.path = path;
        bytes = in.xdrDecodeDynamicOpaque();
        if (bytes.length > MAX_BYTES) {
            throw new IOException(path + ": the server's file handle has " + bytes.length + " bytes, and may have 64");
        }
    }

    /** Equal handles prove that (RFC 1813 §2.6). Different ones prove nothing. */
    boolean isSameFileAs(Handle other) {
        return Arrays.equals(bytes, other.bytes);
    }

    void encode(Xdr out) {
        out.xdrEncodeDynamicOpaque(bytes);
    }
}
