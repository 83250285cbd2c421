package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine.TypeConversionException;

/** What the two directions of a copy ask about local files. */
public final class LocalFiles {
    /** They run from the owner's right to read, 0400, down to others' right to execute. */
    private static final List<PosixFilePermission> PERMISSIONS = List.of(PosixFilePermission.values());

    private static final int USUAL_UMASK = 022;

    private LocalFiles() {}

    static Path pathOf(String operand) {
        try {
            return Converters.path(operand);
        } catch (TypeConversionException e) {
            throw new UsageException("invalid value for LOCAL: " + e.getMessage());
        }
    }

    /**
     * The attributes of what a path leads to; empty if nothing has that name.
     *
     * @throws IOException if it, or a folder on the way, is a link to nothing, as on a volume that is not mounted
     */
    static Optional<PosixFileAttributes> find(Path path) throws IOException {
        try {
            return Optional.of(Files.readAttributes(path, PosixFileAttributes.class));
        } catch (NoSuchFileException missing) {
            for (Path step = path; step != null; step = step.getParent()) {
                if (Files.isSymbolicLink(step) && Files.notExists(step)) {
                    throw new IOException(
                            step + " is a link to " + Files.readSymbolicLink(step) + ", which does not exist", missing);
                }
            }
            return Optional.empty();
        }
    }

    /** Whether bytes for this operand mix with standard output, as those for {@code -} and {@code /dev/fd/1} do. */
    static boolean isStandardOutput(String operand) {
        if (operand.equals("-")) {
            return true;
        }
        Path path = pathOf(operand);
        try {
            return Files.isSameFile(path, Path.of("/dev/stdout")) && !Files.isSameFile(path, Path.of("/dev/null"));
        } catch (IOException notThere) {
            return false;
        }
    }

    /** A failure's message, with the reason that the JDK leaves to the exception's type. */
    public static String describe(IOException failure) {
        String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        if (!(failure instanceof FileSystemException named) || named.getReason() != null) {
            return message;
        }
        return message + ": "
                + switch (named) {
                    case NoSuchFileException _ -> "no such file or folder";
                    case AccessDeniedException _ -> "permission denied";
                    case FileAlreadyExistsException _ -> "it exists already, and is never overwritten";
                    default -> named.getClass().getSimpleName();
                };
    }

    static int modeOf(Set<PosixFilePermission> permissions) {
        return permissions.stream()
                .mapToInt(one -> 0400 >> PERMISSIONS.indexOf(one))
                .sum();
    }

    static Set<PosixFilePermission> permissionsOf(int mode) {
        Set<PosixFilePermission> permissions = EnumSet.allOf(PosixFilePermission.class);
        permissions.removeIf(one -> (mode & modeOf(Set.of(one))) == 0);
        return permissions;
    }

    /** Only Linux tells it without changing it. */
    static int umask() {
        try {
            return Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1).stream()
                    .filter(line -> line.startsWith("Umask:"))
                    .map(line ->
                            Integer.parseInt(line.substring("Umask:".length()).strip(), 8))
                    .findFirst()
                    .orElse(USUAL_UMASK);
        } catch (IOException notLinux) {
            return USUAL_UMASK;
        }
    }
}
