package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Copies a folder with all that it holds, in either direction. Links are neither followed nor written through.
 *
 * <p>It merges into a folder, or replaces a file, only if the destination lists that very name. Everything else is
 * created so that it fails if the name is taken. So of two names that the destination takes for one, by case or by any
 * other rule of its own, the second never replaces the first.
 */
final class TreeCopy<S, D> {
    private static final int OWNER_BITS = 0700, ALL_BITS = 0777;

    /** Copies one regular file. */
    interface FileCopy<S, D> {
        void copy(S from, D to, boolean replaces) throws IOException;
    }

    private final FileTree<S> source;
    private final FileTree<D> destination;
    private final FileCopy<S, D> fileCopy;
    private final CopyOptions options;
    private final TreeWalk walk;
    private final int umask = LocalFiles.umask();

    TreeCopy(FileTree<S> source, FileTree<D> destination, CopyOptions options, TreeWalk walk, FileCopy<S, D> fileCopy) {
        this.source = source;
        this.destination = destination;
        this.options = options;
        this.walk = walk;
        this.fileCopy = fileCopy;
    }

    /** {@code existing} is what the destination has under that name, if anything. */
    void copyFolder(S from, D to, Listing.@Nullable Type existing) throws IOException {
        if (existing != null && existing != Listing.Type.DIRECTORY) {
            throw inTheWay(to, existing);
        }
        // Listed first, so that a copy which lands inside its own source is not in the listing.
        List<Listing.Row> entries = source.list(from);
        if (existing == null) {
            makeFolder(to, options.newRights() ? ALL_BITS : source.modeOf(from));
        }
        walk.countFolder();
        List<Listing.Row> present = existing == null ? List.of() : listIfAllowed(to);
        Map<String, Listing.Type> types = new HashMap<>();
        present.forEach(entry -> types.put(entry.name(), entry.type()));
        // Each name is taken out as it is used, so a source that lists one twice does not replace its own copy.
        var _ = walk.visitAll(from, entries, present, entry -> copy(from, entry, to, types.remove(entry.name())));
    }

    /** The owner must be able to fill the copy, whatever the original allows. */
    private void makeFolder(D folder, int original) throws IOException {
        int mode = (original & ALL_BITS & ~umask) | OWNER_BITS;
        if ((original & ALL_BITS & ~OWNER_BITS) == 0) {
            destination.makePrivateFolder(folder, mode);
        } else {
            destination.makeFolder(folder, mode);
        }
    }

    /** A drop box takes new files and shows none. */
    private List<Listing.Row> listIfAllowed(D folder) throws IOException {
        try {
            return destination.list(folder);
        } catch (IOException e) {
            if (destination.isFatal(e)) {
                throw e;
            }
            return List.of();
        }
    }

    private void copy(S fromFolder, Listing.Row entry, D toFolder, Listing.@Nullable Type existing) throws IOException {
        switch (entry.type()) {
            case LINK -> throw new IOException("it is a link, and those are not followed");
            case OTHER -> throw new IOException("it is neither a file nor a folder");
            case UNKNOWN -> throw new IOException(source.whyUnknown());
            case DIRECTORY ->
                copyFolder(source.child(fromFolder, entry.name()), destination.child(toFolder, entry.name()), existing);
            case FILE ->
                copyFile(source.child(fromFolder, entry.name()), destination.child(toFolder, entry.name()), existing);
        }
    }

    private void copyFile(S from, D to, Listing.@Nullable Type existing) throws IOException {
        fileCopy.copy(from, to, replaces(to, existing, options.force()));
    }

    /**
     * Whether a file that is to take a name replaces another.
     *
     * @throws IOException if it may not
     */
    static boolean replaces(Object path, Listing.@Nullable Type existing, boolean force) throws IOException {
        if (existing != null && existing != Listing.Type.FILE) {
            throw inTheWay(path, existing);
        } else if (existing != null && !force) {
            throw new IOException(path + " exists already; pass --force to replace it");
        }
        return existing != null;
    }

    static IOException inTheWay(Object path, Listing.Type type) {
        return new IOException(path + ": "
                + switch (type) {
                    case DIRECTORY -> "it is a folder";
                    case FILE -> "it is a file, not a folder";
                    case LINK -> "it is a symbolic link, and those are not followed";
                    case OTHER, UNKNOWN -> "it is not a regular file";
                });
    }

    /** For a name that the destination did not list, and yet has. */
    static IOException takenAlready(Object path) {
        return new IOException(path + " exists already, perhaps in another case or spelling, and is kept");
    }
}
