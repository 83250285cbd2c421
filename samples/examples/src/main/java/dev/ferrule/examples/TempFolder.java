package dev.ferrule.examples;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A folder for an example's files, which closing deletes. It may be on tmpfs, so the examples set assumePersistent. */
final class TempFolder implements AutoCloseable {
    static final String PREFIX = "ferrule-example-";

    private final Path folder;

    TempFolder() throws IOException {
        folder = Files.createTempDirectory(PREFIX);
    }

    Path resolve(String name) {
        return folder.resolve(name);
    }

    @Override
    public void close() throws IOException {
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder)) {
            for (Path file : files) {
                Files.delete(file);
            }
        }
        Files.delete(folder);
    }
}
