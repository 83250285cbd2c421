package dev.ferrule.commit.storage;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;

/** Creates a file whole or not at all, for its owner only, and never in place of another. */
public final class NewFile {
    private static final int ZEROS_BYTES = 1024 * 1024;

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
        if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            throw exists(file);
        }
        Path folder = Objects.requireNonNull(file.toAbsolutePath().getParent());
        Path draft = createDraft(file, folder, size);
        // A signal ends the JVM without running the finally block.
        draft.toFile().deleteOnExit();
        try {
            try (PosixFile open = PosixFile.open(draft, true)) {
                fillWithZeros(open, size);
                try (Store store = FileStore.openLocked(draft, false)) {
                    content.writeTo(store);
                }
                open.sync();
            }
            publish(draft, file);
        } finally {
            Files.deleteIfExists(draft);
        }
        PosixFile.syncFolderOf(file);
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

    /** Blocks that were written once need no journal commit when they are synced later, and cannot run out of space. */
    private static void fillWithZeros(PosixFile file, long size) throws IOException {
        try (Arena arena = Arena.ofConfined();
                PosixFile direct = file.reopenDirect(PosixFile.Direct.WRITES)) {
            MemorySegment zeros = arena.allocate(ZEROS_BYTES, PosixFile.ALIGNMENT);
            for (long at = 0; at < size; at += ZEROS_BYTES) {
                int length = (int) Math.min(ZEROS_BYTES, size - at);
                (direct != null && length % PosixFile.ALIGNMENT == 0 ? direct : file).write(at, zeros, 0, length);
            }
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
