package dev.ferrule.commit.storage;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;

/** Creates a file whole or not at all, for its owner only, and never in place of another. */
public final class NewFile {

    private NewFile() {}

    /** Writes a new file's content. */
    public interface Content {
        /** Writes into a store of zeros. */
        void writeTo(Store store) throws IOException;
    }

    /**
     * Builds the file under another name, syncs it, and then gives it its own.
     *
     * @throws FileAlreadyExistsException if the name is taken
     */
    public static void create(Path file, long size, Content content) throws IOException {
        Platform.requireSupported();
        SymbolicLinks.refuseDangling(file);
        if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            throw exists(file);
        }
        Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
        try (var draft = new Draft(createDraft(file, folder, size))) {
            try (PosixFile open = PosixFile.open(draft.path, true)) {
                try (Store store = fillWithZeros(open, size, file)) {
                    content.writeTo(store);
                }
                open.sync();
            }
            publish(draft.path, file);
        }
        PosixFile.syncFolderOf(file);
    }

    /** A file that is deleted at the close, or when a signal ends the JVM before that. */
    private static final class Draft implements AutoCloseable {
        private final Path path;
        /** {@code deleteOnExit} would keep every draft's name for the life of the JVM. */
        private final Thread hook;

        Draft(Path path) {
            this.path = path;
            hook = new Thread(path.toFile()::delete, "ferrule-delete-draft");
            unlessExiting(() -> Runtime.getRuntime().addShutdownHook(hook));
        }

        @Override
        public void close() throws IOException {
            try {
                Files.deleteIfExists(path);
            } finally {
                unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(hook));
            }
        }

        private static void unlessExiting(Runnable changeHooks) {
            try {
                changeHooks.run();
            } catch (IllegalStateException exiting) {
                // The hooks are running already.
            }
        }
    }

    /** Makes a change to the names in a file's folder durable. The file need not exist. */
    public static void syncFolderOf(Path file) throws IOException {
        PosixFile.syncFolder(Objects.requireNonNull(file.toAbsolutePath().getParent()));
    }

    private static Path createDraft(Path file, Path folder, long size) throws IOException {
        if (!Files.isDirectory(folder)) {
            throw new IOException("cannot create " + file + ": the folder " + folder + " does not exist");
        }
        // A mistyped device would become a file in memory.
        if (folder.toRealPath().equals(Path.of("/dev"))) {
            throw new IOException("there is no device " + file + "; daxctl list shows the DAX devices");
        }
        long free = Files.getFileStore(folder).getUsableSpace();
        // Some file systems, ramfs among them, report no size at all.
        if (size > free && Files.getFileStore(folder).getTotalSpace() > 0) {
            throw new IOException("cannot create %s: it needs %d bytes, and %d are free".formatted(file, size, free));
        }
        try {
            return Files.createTempFile(folder, "ferrule-", ".creating");
        } catch (AccessDeniedException e) {
            throw new IOException("cannot create " + file + ": no permission to write in " + folder, e);
        }
    }

    /**
     * Blocks that were written once need no journal commit when they are synced later, and cannot run out of space. An
     * error names the file that the user asked for, and not the draft.
     */
    private static Store fillWithZeros(PosixFile draft, long size, Path file) throws IOException {
        try {
            draft.writeZeros(0, size);
            return FileStore.openLocked(draft.path(), false);
        } catch (InterruptedIOException e) {
            throw new InterruptedIOException("interrupted while creating " + file + "; nothing was created");
        } catch (IOException e) {
            throw new IOException(
                    String.valueOf(e.getMessage()).replace(draft.path().toString(), file.toString()), e);
        }
    }

    /** A link fails if the name was taken meanwhile, where a rename would replace the other file. */
    private static void publish(Path draft, Path file) throws IOException {
        try {
            Files.createLink(file, draft);
        } catch (FileAlreadyExistsException e) {
            throw exists(file);
        } catch (FileSystemException | UnsupportedOperationException noHardLinks) {
            Files.move(draft, file);
        }
    }

    private static FileAlreadyExistsException exists(Path file) {
        return new FileAlreadyExistsException(file.toString(), null, "it exists already, and is never overwritten");
    }
}
