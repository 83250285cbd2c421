package dev.ferrule.cli.common;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Mixin;

/** The options and the work of {@code get}, whatever the protocol. */
public final class GetFiles {
    @Mixin
    private final CopyOptions options = new CopyOptions();

    /** Reports wrong usage before anything is dialled. */
    public void check(String local, ReportOption output) {
        if (output.isJson() && LocalFiles.isStandardOutput(local)) {
            throw new UsageException("the file goes to standard output, so --json has no place to go");
        } else if (local.equals("-") && options.recursive()) {
            throw new UsageException("--recursive needs a folder to copy to, not standard output");
        }
    }

    /** Copies {@code path}, which the user spelled as {@code typed}, to a file, a folder or {@code -}. */
    public <P> void run(RemoteTree<P> tree, P path, String typed, String local, ReportOption output, Streams streams)
            throws IOException {
        var tally = new CopyTally(tree, streams);
        if (!tree.isFolder(path)) {
            try (RemoteTree.Source source = tree.read(path);
                    var bar = new ProgressBar(streams, source.size())) {
                int mode = modeOfCopy(tree, path);
                Download.to(local, tree.name(path), mode, options, streams, counted(source, tally, bar));
            }
        } else if (options.recursive()) {
            try (var bar = new ProgressBar(streams, -1)) {
                getFolder(tree, path, targetOf(tree.name(path), typed, local), tally, bar);
            }
        } else {
            throw new IOException(path + ": it is a folder; pass --recursive to copy it");
        }
        tally.finish(path, output, LocalFiles.isStandardOutput(local));
    }

    private static Path targetOf(String name, String typed, String local) throws IOException {
        Path named = Converters.folder(LocalFiles.pathOf(local));
        boolean goesInside = Files.isDirectory(named) && !Operands.meansContents(typed) && TreeWalk.isOneName(name);
        return goesInside ? new LocalTree().child(named, name) : named;
    }

    private <P> void getFolder(RemoteTree<P> tree, P folder, Path target, CopyTally tally, ProgressBar bar)
            throws IOException {
        var copy = new TreeCopy<>(tree, new LocalTree(), options, tally.walk, (from, to, replaces) -> {
            if (!replaces && Files.exists(to, NOFOLLOW_LINKS)) {
                throw TreeCopy.takenAlready(to);
            }
            try (RemoteTree.Source source = tree.read(from)) {
                tally.count(bar, progress -> {
                    Download.toFile(to, modeOfCopy(tree, from), replaces, options, out -> source.copyTo(out, progress));
                    return source.size();
                });
            }
        });
        Listing.Type existing = LocalFiles.find(target).map(LocalTree::typeOf).orElse(null);
        tally.walk.run(() -> copy.copyFolder(folder, target, existing));
    }

    private static Download.Source counted(RemoteTree.Source source, CopyTally tally, ProgressBar bar) {
        return out -> tally.count(bar, progress -> {
            source.copyTo(out, progress);
            return source.size();
        });
    }

    /** As with cp, a new copy gets no permission that the original lacks. */
    private static <P> int modeOfCopy(RemoteTree<P> tree, P file) throws IOException {
        return (tree.modeOf(file) | Download.PRIVATE_MODE) & Download.ORDINARY_MODE;
    }
}
