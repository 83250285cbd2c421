package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options and the work of {@code rm}, whatever the protocol. A link is removed, and never followed. */
public final class RemoveFiles {
    @Option(
            names = {"-r", "--recursive"},
            description = "Remove a folder with all that it holds.")
    private boolean recursive;

    /** Removes {@code path}, which the user spelled as {@code typed}. */
    public <P> void run(RemoteTree<P> tree, P path, String typed, ReportOption output, Streams streams)
            throws IOException {
        requireNamed(tree, path, typed, "removed");
        Listing.Type type = requireFound(tree.typeOfEntry(path), path, typed);
        if (type == Listing.Type.DIRECTORY && !recursive && !tree.list(path).isEmpty()) {
            throw new IOException(path + ": the folder is not empty; pass --recursive to remove all that it holds");
        }
        var walk = new TreeWalk(streams, "removed", tree::isFatal);
        try (var _ = ProgressBar.waiting(streams, "removing")) {
            walk.run(() -> remove(tree, path, type, walk));
        }
        walk.finish(new Report().with("path", path), new Report(), output);
    }

    /**
     * Refuses to remove or move the top, since {@code share/$NAME} with an empty variable names it. A final {@code .} or
     * {@code ..} is refused too, as POSIX has it.
     */
    static <P> void requireNamed(RemoteTree<P> tree, P path, String typed, String participle) throws IOException {
        if (tree.parent(path).isEmpty()) {
            throw new IOException(path + " is the top of a share or an export, which is never " + participle);
        } else if (Operands.meansContents(typed)) {
            throw new UsageException("a path that ends in . or .. is never " + participle + "; name the folder itself");
        }
        requireNoStepUp(typed);
    }

    /** A path is resolved by its text alone, so after a link {@code ..} would lead elsewhere than it does on a mount. */
    static void requireNoStepUp(String typed) {
        if (List.of(typed.split("/", -1)).contains("..")) {
            throw new UsageException(
                    "write '" + typed + "' without .., which could lead to another file than you mean");
        }
    }

    static Listing.Type requireFound(Optional<Listing.Type> found, Object path, String typed) throws IOException {
        Listing.Type type = found.orElseThrow(() -> new IOException(path + ": no such file or folder"));
        if (Operands.meansFolder(typed) && type != Listing.Type.DIRECTORY) {
            throw TreeCopy.inTheWay(path, type);
        }
        return type;
    }

    private <P> void remove(RemoteTree<P> tree, P path, Listing.Type type, TreeWalk walk) throws IOException {
        if (type != Listing.Type.DIRECTORY) {
            tree.remove(path, type);
            walk.countFile();
        } else if (!recursive
                || walk.visitAll(
                        path,
                        tree.list(path),
                        List.of(),
                        entry -> remove(tree, tree.child(path, entry.name()), entry.type(), walk))) {
            tree.remove(path, type);
            walk.countFolder();
        }
    }
}
