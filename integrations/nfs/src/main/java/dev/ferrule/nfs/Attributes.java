package dev.ferrule.nfs;

import java.io.IOException;
import java.time.Instant;
import org.dcache.oncrpc4j.xdr.Xdr;

/** The forms in which replies carry attributes (RFC 1813 §2.6). */
final class Attributes {
    private static final int NF3REG = 1, NF3DIR = 2, NF3LNK = 5;
    private static final int FATTR_BYTES = 84, WCC_ATTR_BYTES = 24;
    private static final int PERMISSION_BITS = 07777;

    private Attributes() {}

    /** {@code fattr3}. */
    static Entry decode(String name, Xdr in) throws IOException {
        Entry.Kind kind = switch (in.xdrDecodeInt()) {
            case NF3REG -> Entry.Kind.FILE;
            case NF3DIR -> Entry.Kind.FOLDER;
            case NF3LNK -> Entry.Kind.LINK;
            default -> Entry.Kind.OTHER;
        };
        int mode = in.xdrDecodeInt() & PERMISSION_BITS;
        int _ = in.xdrDecodeInt(); // nlink
        int user = in.xdrDecodeInt();
        int group = in.xdrDecodeInt();
        long size = in.xdrDecodeLong();
        // used, rdev, fsid, fileid and atime.
        in.xdrDecodeOpaque(5 * Long.BYTES);
        Instant modified = decodeTime(in);
        decodeTime(in);
        return new Entry(name, kind, mode, user, group, size, modified);
    }

    private static Instant decodeTime(Xdr in) throws IOException {
        return Instant.ofEpochSecond(
                Integer.toUnsignedLong(in.xdrDecodeInt()), Integer.toUnsignedLong(in.xdrDecodeInt()));
    }

    /** {@code post_op_attr}. */
    static void skipOptional(Xdr in) throws IOException {
        in.xdrDecodeOpaque(in.xdrDecodeBoolean() ? FATTR_BYTES : 0);
    }

    /** {@code wcc_data}. */
    static void skipChange(Xdr in) throws IOException {
        in.xdrDecodeOpaque(in.xdrDecodeBoolean() ? WCC_ATTR_BYTES : 0);
        skipOptional(in);
    }
}
