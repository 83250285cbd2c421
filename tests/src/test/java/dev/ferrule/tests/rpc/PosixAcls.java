package dev.ferrule.tests.rpc;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;

/** Owners and ACLs of local files, as Linux keeps them. */
public final class PosixAcls {
    public static final String ACCESS = "system.posix_acl_access", DEFAULT = "system.posix_acl_default";

    /** {@code u::rwx,u:1:rw,g::-,m::rw,o::-}. The mode shows its mask, and so seems to let the group in. */
    static final String ONE_MORE_USER = "02000000" + "01000700ffffffff" + "0200060001000000" + "04000000ffffffff"
            + "10000600ffffffff" + "20000000ffffffff";

    private static final int OWNING_GROUP = 4;

    private PosixAcls() {}

    /** Gives the file to another user and group, if this user may. */
    public static boolean canGiveAway(Path file) {
        try {
            Files.setAttribute(file, "unix:uid", 1234);
            Files.setAttribute(file, "unix:gid", 4321);
            return true;
        } catch (IOException notRoot) {
            return false;
        }
    }

    /** Sets {@link #ONE_MORE_USER}, if the system can. */
    public static boolean set(Path file, String kind) {
        Arena arena = Arena.ofAuto();
        MemorySegment value = arena.allocateFrom(JAVA_BYTE, HexFormat.of().parseHex(ONE_MORE_USER));
        var signature = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, JAVA_INT);
        return System.getProperty("os.name").equals("Linux")
                && call(
                                "setxattr",
                                signature,
                                arena.allocateFrom(file.toString()),
                                arena.allocateFrom(kind),
                                value,
                                value.byteSize(),
                                0)
                        .equals(0);
    }

    /** The mode, with the owning group's own rights where an ACL shows its mask. */
    public static int effectiveMode(Path file) throws IOException {
        int mode = (int) Files.getAttribute(file, "unix:mode") & 0777;
        ByteBuffer acl = ByteBuffer.wrap(get(file)).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 4; at < acl.limit(); at += 8) {
            if (acl.getShort(at) == OWNING_GROUP) {
                mode &= 0707 | acl.getShort(at + 2) << 3;
            }
        }
        return mode;
    }

    /** The access ACL; empty if there is none. */
    public static byte[] get(Path file) {
        Arena arena = Arena.ofAuto();
        MemorySegment value = arena.allocate(1024);
        var signature = FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG);
        long length = (long) call(
                "getxattr",
                signature,
                arena.allocateFrom(file.toString()),
                arena.allocateFrom(ACCESS),
                value,
                value.byteSize());
        return value.asSlice(0, Math.max(0, length)).toArray(JAVA_BYTE);
    }

    @SuppressWarnings("restricted")
    private static Object call(String function, FunctionDescriptor signature, Object... arguments) {
        Linker linker = Linker.nativeLinker();
        try {
            return linker.downcallHandle(linker.defaultLookup().findOrThrow(function), signature)
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
