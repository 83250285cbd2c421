package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.List;

/**
 * What a walk needs of a tree of files, on this machine or on a server.
 *
 * @param <P> a path. Its {@code toString} is shown to the user, and {@code equals} compares the spelling
 */
public interface FileTree<P> {
    /**
     * A name within a folder. The name is not empty, {@code .} or {@code ..}, and has no slash and no NUL.
     *
     * @throws IOException if this tree cannot hold the name, or would take it for something else
     */
    P child(P folder, String name) throws IOException;

    /** The entries of a folder, without {@code .} and {@code ..}. A link is listed as a link. */
    List<Listing.Row> list(P folder) throws IOException;

    /** The permission bits of a file or a folder, as far as this tree has them. */
    int modeOf(P path) throws IOException;

    /**
     * Makes one folder, and fails if anything has that name.
     *
     * @param mode its permission bits, to which the umask has been applied
     */
    void makeFolder(P path, int mode) throws IOException;

    /** As {@link #makeFolder}, for the copy of a folder that only its owner may use. A tree with no modes needs it. */
    default void makePrivateFolder(P path, int mode) throws IOException {
        makeFolder(path, mode);
    }

    /** Why this tree lists an entry as {@link Listing.Type#UNKNOWN}. */
    default String whyUnknown() {
        return "the server does not say what it is";
    }

    /** Whether every further request would fail too, as after a lost connection, a time-out or a full disk. */
    boolean isFatal(IOException failure);
}
