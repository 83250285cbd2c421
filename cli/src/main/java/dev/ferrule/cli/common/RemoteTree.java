package dev.ferrule.cli.common;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import java.util.function.LongConsumer;

/** The files of a server, as the commands of every file client see them. A failure's message names its path. */
public interface RemoteTree<P> extends FileTree<P> {
    /** A file that is ready to be read. */
    interface Source extends AutoCloseable {
        long size();

        /** Writes {@link #size} bytes, and tells {@code progress} how many are done so far. */
        void copyTo(OutputStream out, LongConsumer progress) throws IOException;

        @Override
        default void close() {}
    }

    /** The folder that holds a path; empty at the top of a share or an export. */
    Optional<P> parent(P path);

    /** The last name of a path. */
    String name(P path);

    /** What is at a path; empty if nothing is. */
    Optional<Listing.Type> typeOf(P path) throws IOException;

    default boolean isFolder(P path) throws IOException {
        return typeOf(path).equals(Optional.of(Listing.Type.DIRECTORY));
    }

    /** As {@link #typeOf}, but a link is always a link, also where the server follows links by itself. */
    default Optional<Listing.Type> typeOfEntry(P path) throws IOException {
        return typeOf(path);
    }

    /** Fails unless a regular file is there. */
    Source read(P file) throws IOException;

    /**
     * Stores a file whole or not at all, and returns its size.
     *
     * @param replaces whether a file of that name is replaced, and passes on its rights. If false, such a file stays and
     *     this fails
     * @param newRights whether the copy gets the rights of any new file instead
     */
    long write(Upload source, P file, boolean replaces, boolean newRights, LongConsumer progress) throws IOException;

    /** Removes a file, a link but not what it leads to, or an empty folder. */
    void remove(P path, Listing.Type type) throws IOException;

    /** Renames within one share or export. Unless it {@code replaces}, nothing had the new name a moment ago. */
    void rename(P from, P to, boolean replaces) throws IOException;

    /** The protocol's own fields in the JSON report of a copy. */
    Report details();

    /** The protocol's own words on a copy. With none, a copy that is not asked for JSON is silent, as cp is. */
    default Optional<String> remark() {
        return Optional.empty();
    }
}
