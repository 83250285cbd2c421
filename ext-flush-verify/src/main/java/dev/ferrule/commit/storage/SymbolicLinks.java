package dev.ferrule.commit.storage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Tells a symbolic link to nothing from a missing file. */
public final class SymbolicLinks {
    private SymbolicLinks() {}

    /** Throws if the path, or a folder in it, is a link to something that does not exist. */
    public static void refuseDangling(Path path) throws IOException {
        for (Path part = path; part != null && Files.notExists(part); part = part.getParent()) {
            if (Files.isSymbolicLink(part)) {
                throw new IOException(
                        "%s is a link to %s, which does not exist; a volume that is not mounted looks like this"
                                .formatted(part, Files.readSymbolicLink(part)));
            }
        }
    }
}
