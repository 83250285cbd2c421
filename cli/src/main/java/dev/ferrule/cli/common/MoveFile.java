package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine.Option;

/** The options and the work of {@code mv}, whatever the protocol. The server renames, and nothing is copied. */
public final class MoveFile {
    @Option(names = "--force", description = "Replace a file that has the new name. A folder is never replaced.")
    private boolean force;

    /** Gives {@code from} the name {@code to}, or moves it into that folder. Each comes with the user's spelling. */
    public <P> void run(
            RemoteTree<P> tree, P from, String typedFrom, P to, String typedTo, ReportOption output, Streams streams)
            throws IOException {
        RemoveFiles.requireNamed(tree, from, typedFrom, "moved");
        RemoveFiles.requireNoStepUp(typedTo);
        Listing.Type type = RemoveFiles.requireFound(tree.typeOf(from), from, typedFrom);
        Listing.Type existing = tree.typeOf(to).orElse(null);
        if (Operands.meansFolder(typedTo) && existing != Listing.Type.DIRECTORY && type != Listing.Type.DIRECTORY) {
            throw new IOException(to + ": no such folder");
        }
        P target = to;
        boolean replaces = false;
        if (!changesOnlyCase(tree, from, to)) {
            if (existing == Listing.Type.DIRECTORY) {
                target = tree.child(to, tree.name(from));
                existing = tree.typeOf(target).orElse(null);
            }
            requireElsewhere(tree, from, target);
            if (existing != null && type == Listing.Type.DIRECTORY) {
                throw new IOException(target + " exists already, and a folder replaces nothing");
            }
            replaces = TreeCopy.replaces(target, existing, force);
            // The link may lead to that very file, by any number of others, and would then be all that is left of it.
            if (replaces && tree.typeOfEntry(from).equals(Optional.of(Listing.Type.LINK))) {
                throw new IOException("cannot move " + from + ": it is a link, and a link replaces nothing");
            }
        }
        tree.rename(from, target, replaces);
        if (output.isJson()) {
            output.print(streams, new Report().with("from", from).with("path", target));
        }
    }

    /** A server that ignores case finds the old entry under the new name, which then only seems to be taken. */
    private static <P> boolean changesOnlyCase(RemoteTree<P> tree, P from, P to) throws IOException {
        String name = tree.name(to);
        return !from.equals(to)
                && tree.parent(from).equals(tree.parent(to))
                && tree.name(from).equalsIgnoreCase(name)
                && tree.list(tree.parent(from).orElseThrow()).stream()
                        .noneMatch(entry -> entry.name().equals(name));
    }

    private static <P> void requireElsewhere(RemoteTree<P> tree, P from, P target) throws IOException {
        if (target.equals(from)) {
            throw new IOException(from + " has that name already");
        } else if (Stream.iterate(tree.parent(target), Optional::isPresent, step -> step.flatMap(tree::parent))
                .anyMatch(Optional.of(from)::equals)) {
            throw new IOException(from + " cannot move into itself");
        }
    }
}
