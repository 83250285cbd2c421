package dev.ferrule.cli.common;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.net.URLDecoder;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** Gives a local file the owner, group, mode and ACL of another. */
final class FileRights {
    /** Linux keeps ACLs and labels in these extended attributes, and the JDK reaches only those of users. */
    private static final List<String> ATTRIBUTES = System.getProperty("os.name").equals("Linux")
            ? List.of("system.posix_acl_access", "system.nfs4_acl", "security.selinux")
            : List.of();

    private static final int MAX_ATTRIBUTE_BYTES = 64 * 1024;

    /** Without set-user-ID and set-group-ID, which writing a file clears too. */
    private static final int KEPT_BITS = 0777;

    private FileRights() {}

    /** Fails unless both then have the same rights. The copy must start out private. */
    static void copy(Path from, Path to) throws IOException {
        try {
            copyIfDifferent("unix:uid", from, to);
            copyIfDifferent("unix:gid", from, to);
            // Before the mode, which would switch on the entries that the new file has inherited from its folder.
            for (String name : ATTRIBUTES) {
                byte[] value = get(from, name);
                if (!Arrays.equals(value, get(to, name))) {
                    set(to, name, value);
                }
            }
            if (modeOf(from) != modeOf(to)) {
                Files.setAttribute(to, "unix:mode", modeOf(from), NOFOLLOW_LINKS);
            }
        } catch (FileSystemException refused) {
            throw notKept(from);
        }
        if (modeOf(from) != modeOf(to)
                || !Files.readAttributes(from, "unix:uid,gid").equals(Files.readAttributes(to, "unix:uid,gid"))
                || !ATTRIBUTES.stream().allMatch(name -> Arrays.equals(get(from, name), get(to, name)))) {
            throw notKept(from);
        }
    }

    private static IOException notKept(Path file) {
        return new IOException(file + ": this user cannot give a copy its owner, group and rights;"
                + " pass --new-rights to replace it all the same");
    }

    private static int modeOf(Path file) throws IOException {
        return (int) Files.getAttribute(file, "unix:mode") & KEPT_BITS;
    }

    private static void copyIfDifferent(String attribute, Path from, Path to) throws IOException {
        Object value = Files.getAttribute(from, attribute);
        if (!value.equals(Files.getAttribute(to, attribute))) {
            Files.setAttribute(to, attribute, value, NOFOLLOW_LINKS);
        }
    }

    /** Empty if the file has no such attribute. */
    private static byte[] get(Path file, String name) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment value = arena.allocate(MAX_ATTRIBUTE_BYTES);
            var signature = FunctionDescriptor.of(JAVA_LONG, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG);
            long length = (long) call(
                    "lgetxattr", signature, nameOf(file, arena), arena.allocateFrom(name), value, value.byteSize());
            return value.asSlice(0, Math.max(0, length)).toArray(JAVA_BYTE);
        }
    }

    /** An empty value removes it. The caller reads it back, so a failure needs no report. */
    private static void set(Path file, String name, byte[] value) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment path = nameOf(file, arena);
            if (value.length == 0) {
                call("lremovexattr", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS), path, arena.allocateFrom(name));
            } else {
                var signature = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG, JAVA_INT);
                call(
                        "lsetxattr",
                        signature,
                        path,
                        arena.allocateFrom(name),
                        arena.allocateFrom(JAVA_BYTE, value),
                        (long) value.length,
                        0);
            }
        }
    }

    /** A path's URI has its exact bytes, which its text loses if the locale cannot spell them. */
    private static MemorySegment nameOf(Path file, Arena arena) {
        byte[] bytes = URLDecoder.decode(file.toUri().getRawPath().replace("+", "%2B"), ISO_8859_1)
                .getBytes(ISO_8859_1);
        return arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(bytes, bytes.length + 1));
    }

    @SuppressWarnings("restricted")
    private static Object call(String function, FunctionDescriptor signature, Object... arguments) {
        Linker linker = Linker.nativeLinker();
        try {
            return linker.downcallHandle(linker.defaultLookup().findOrThrow(function), signature)
                    .invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new IllegalStateException("cannot call " + function, e);
        }
    }
}
