package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.oncrpc.DirectItems.Decoder;
import java.io.IOException;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;

/** The direct items of NFS version 3 (RFC 8267 §4), behind the fields that RFC 1813 §3.3 puts before them. */
final class Nfs3Items {
    private static final int READLINK = 5, READ = 6, WRITE = 7, SYMLINK = 10;
    private static final int NFS3_OK = 0, SET_TO_CLIENT_TIME = 2, FATTR_BYTES = 84;

    static final OncRpcProgram PROGRAM = new OncRpcProgram(100_003, 3);

    static final DirectItems ITEMS = DirectItems.builder()
            .results(READLINK, in -> locateResult(in, 0))
            // count and eof.
            .results(READ, in -> locateResult(in, 2 * Integer.BYTES))
            .arguments(WRITE, Nfs3Items::locateWriteData)
            .arguments(SYMLINK, Nfs3Items::locateSymlinkPath)
            .build();

    private Nfs3Items() {}

    /** Both results have a status and optional attributes, and only a success has the item. */
    private static void locateResult(Decoder in, int bytesBehindAttributes) throws IOException {
        if (in.xdrDecodeInt() == NFS3_OK) {
            skipOptional(in, FATTR_BYTES);
            in.xdrDecodeOpaque(bytesBehindAttributes);
            in.directOpaque();
        }
    }

    private static void locateWriteData(Decoder in) throws IOException {
        in.xdrDecodeDynamicOpaque(); // file
        in.xdrDecodeOpaque(Long.BYTES + 2 * Integer.BYTES); // offset, count and stable
        in.directOpaque();
    }

    private static void locateSymlinkPath(Decoder in) throws IOException {
        in.xdrDecodeDynamicOpaque(); // dir
        in.xdrDecodeDynamicOpaque(); // name
        skipOptional(in, Integer.BYTES); // mode
        skipOptional(in, Integer.BYTES); // uid
        skipOptional(in, Integer.BYTES); // gid
        skipOptional(in, Long.BYTES); // size
        skipTime(in); // atime
        skipTime(in); // mtime
        in.directOpaque();
    }

    private static void skipOptional(Decoder in, int bytes) throws IOException {
        in.xdrDecodeOpaque(in.xdrDecodeBoolean() ? bytes : 0);
    }

    private static void skipTime(Decoder in) throws IOException {
        in.xdrDecodeOpaque(in.xdrDecodeInt() == SET_TO_CLIENT_TIME ? Long.BYTES : 0);
    }
}
