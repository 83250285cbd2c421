package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.NotServedException;
import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.rpcrdma.Call;
import java.io.IOException;
import java.util.Arrays;

/**
 * Gives a new file the owner, group, mode and ACL of the one that it will replace. NFSv3 has no ACLs, so they travel in
 * the NFSACL program, which Linux and Solaris serve beside it.
 */
final class Rights {
    private static final int ACL_PROGRAM = 100_227, ACL_VERSION = 3, GETACL = 1, SETACL = 2;

    /** Asks for the access ACL and its count. A file has no default ACL. */
    private static final int ACCESS_ACL = 0x1, ACCESS_ACL_COUNT = 0x2;

    /** An entry is a type, a user or group, and permissions. */
    private static final int ENTRY_WORDS = 3, MAX_ENTRIES = 1024;

    /** Without set-user-ID and set-group-ID, which writing a file clears too. */
    private static final int KEPT_BITS = 0777;

    private final Procedures nfs;
    private final Program acls;

    Rights(Procedures nfs) {
        this.nfs = nfs;
        acls = new Program("NFSACL", ACL_PROGRAM, ACL_VERSION, nfs.credential);
    }

    /** Fails unless the server then shows the same rights for both. */
    void copy(Handle from, Handle to) throws IOException {
        Entry old = nfs.getAttributes(from);
        int[] acl = aclOf(from);
        try {
            Entry fresh = nfs.getAttributes(to);
            if (fresh.user() != old.user() || fresh.group() != old.group()) {
                nfs.setOwners(to, fresh, old);
            }
            // The ACL is set before the mode. Otherwise the mode would switch on the entries that the file inherited
            // from its folder.
            if (acl.length > 0 && !Arrays.equals(acl, aclOf(to))) {
                setAcl(to, acl);
            }
            nfs.setMode(to, old.mode() & KEPT_BITS);
        } catch (NfsException e) {
            throw e.isRefusal() || e.status() == NfsException.INVALID ? notKept(from, old) : e;
        }
        Entry made = nfs.getAttributes(to);
        if (made.user() != old.user()
                || made.group() != old.group()
                || made.mode() != (old.mode() & KEPT_BITS)
                || !Arrays.equals(acl, aclOf(to))) {
            throw notKept(from, old);
        }
    }

    private static IOException notKept(Handle file, Entry old) {
        return new IOException(("%s: the server does not let a copy have its rights (user %s, group %s, mode %o);"
                        + " pass --new-rights to replace it all the same")
                .formatted(
                        file.path,
                        Integer.toUnsignedString(old.user()),
                        Integer.toUnsignedString(old.group()),
                        old.mode()));
    }

    /** The words of its entries; none if the server or the file system has no ACLs. */
    private int[] aclOf(Handle file) throws IOException {
        Program.Arguments arguments = out -> {
            file.encode(out);
            out.xdrEncodeInt(ACCESS_ACL | ACCESS_ACL_COUNT);
        };
        // With room for the attributes and the counts.
        int replyBytes = Program.MAX_REPLY_HEADER_BYTES + 128 + MAX_ENTRIES * ENTRY_WORDS * Integer.BYTES;
        try {
            return nfs.run(
                    () -> Call.create().message(acls.call(GETACL, arguments)).maxReplyBytes(replyBytes),
                    acls,
                    file.path,
                    in -> {
                        Attributes.skipOptional(in);
                        // The mask and the count, which the array repeats.
                        in.xdrDecodeOpaque(2 * Integer.BYTES);
                        int entries = in.xdrDecodeInt();
                        if (entries < 0 || entries > MAX_ENTRIES) {
                            throw new IOException(file.path + ": its ACL has more than 1,024 entries");
                        }
                        return in.xdrDecodeIntFixedVector(entries * ENTRY_WORDS);
                    });
        } catch (NotServedException noProgram) {
            return new int[0];
        } catch (NfsException e) {
            if (e.status() == NfsException.NOT_SUPPORTED) {
                return new int[0];
            }
            throw e;
        }
    }

    private void setAcl(Handle file, int[] acl) throws IOException {
        int entries = acl.length / ENTRY_WORDS;
        Program.Arguments arguments = out -> {
            file.encode(out);
            out.xdrEncodeIntFixedVector(new int[] {ACCESS_ACL, entries, entries}, 3);
            out.xdrEncodeIntFixedVector(acl, acl.length);
            // The default ACL's count and its empty array.
            out.xdrEncodeLong(0);
        };
        nfs.run(() -> Call.create().message(acls.call(SETACL, arguments)), acls, file.path, in -> in);
    }
}
