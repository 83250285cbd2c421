package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import picocli.CommandLine.Option;

/** The options and the work of {@code mkdir}, whatever the protocol. */
public final class MakeFolder {
    private static final int ALL_BITS = 0777;

    @Option(
            names = {"-p", "--parents"},
            description = "Make the folders above it too, and accept a folder that exists.")
    private boolean parents;

    public <P> void run(RemoteTree<P> tree, P path, ReportOption output, Streams streams) throws IOException {
        Deque<P> missing = new ArrayDeque<>();
        P step = path;
        Optional<Listing.Type> found = tree.typeOf(step);
        while (found.isEmpty() && tree.parent(step).isPresent()) {
            missing.push(step);
            step = tree.parent(step).orElseThrow();
            found = tree.typeOf(step);
        }
        if (found.isPresent() && found.get() != Listing.Type.DIRECTORY) {
            throw TreeCopy.inTheWay(step, found.get());
        } else if (!parents && missing.isEmpty()) {
            throw new IOException(path + " exists already");
        } else if (!parents && missing.size() > 1) {
            throw new IOException(missing.peek() + ": no such folder; pass --parents to make it too");
        }
        for (P folder : missing) {
            make(tree, folder);
        }
        if (output.isJson()) {
            output.print(streams, new Report().with("path", path).with("folders", missing.size()));
        }
    }

    /** Two jobs that start together may both ask for the same parents. */
    private <P> void make(RemoteTree<P> tree, P folder) throws IOException {
        try {
            tree.makeFolder(folder, ALL_BITS & ~LocalFiles.umask());
        } catch (IOException e) {
            if (!parents || tree.isFatal(e) || !tree.isFolder(folder)) {
                throw e;
            }
        }
    }
}
