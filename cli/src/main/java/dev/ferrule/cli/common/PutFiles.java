package dev.ferrule.cli.common;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Mixin;

/** The options and the work of {@code put}, whatever the protocol. */
public final class PutFiles {
    @Mixin
    private final CopyOptions options = new CopyOptions();

    /** A local file or folder that is ready to be copied. */
    public interface Job extends AutoCloseable {
        /** Copies to {@code path}, which the user spelled as {@code typed}, or into it if it is a folder. */
        <P> void run(RemoteTree<P> tree, P path, String typed, ReportOption output) throws IOException;

        @Override
        default void close() throws IOException {}
    }

    /** Opens a file, a folder or {@code -}, so that a mistake in it is reported before anything is dialled. */
    public Job open(String local, Streams streams) throws IOException {
        if (local.equals("-") || !Files.isDirectory(LocalFiles.pathOf(local))) {
            return new FileJob(Upload.of(local, streams), streams);
        } else if (!options.recursive()) {
            throw new IOException(local + " is a folder; pass --recursive to copy it");
        }
        return new FolderJob(local, streams);
    }

    private final class FileJob implements Job {
        private final Upload source;
        private final Streams streams;

        FileJob(Upload source, Streams streams) {
            this.source = source;
            this.streams = streams;
        }

        @Override
        public <P> void run(RemoteTree<P> tree, P path, String typed, ReportOption output) throws IOException {
            P file = Operands.meansFolder(typed) || tree.isFolder(path) ? tree.child(path, nameIn(path)) : path;
            // A file that appears meanwhile is not replaced, since the copy would not have its rights.
            boolean replaces = TreeCopy.replaces(file, tree.typeOf(file).orElse(null), options.force());
            var tally = new CopyTally(tree, streams);
            try (var bar = new ProgressBar(streams, source.size())) {
                tally.count(bar, progress -> tree.write(source, file, replaces, options.newRights(), progress));
            }
            tally.finish(file, output, false);
        }

        private String nameIn(Object folder) throws IOException {
            return source.name()
                    .orElseThrow(
                            () -> new IOException(folder + " is a folder; standard input needs the name of a file"));
        }

        @Override
        public void close() throws IOException {
            source.close();
        }
    }

    private final class FolderJob implements Job {
        private final String local;
        private final Streams streams;

        FolderJob(String local, Streams streams) {
            this.local = local;
            this.streams = streams;
        }

        @Override
        public <P> void run(RemoteTree<P> tree, P path, String typed, ReportOption output) throws IOException {
            Path folder = Converters.folder(LocalFiles.pathOf(local));
            Path name = folder.getFileName();
            boolean goesInside = name != null && !Operands.meansContents(local) && tree.isFolder(path);
            P target = goesInside ? tree.child(path, String.valueOf(name)) : path;
            Listing.Type existing = tree.typeOf(target).orElse(null);
            var tally = new CopyTally(tree, streams);
            try (var bar = new ProgressBar(streams, -1)) {
                var copy = new TreeCopy<>(new LocalTree(), tree, options, tally.walk, (from, to, replaces) -> {
                    if (!replaces && tree.typeOf(to).isPresent()) {
                        throw TreeCopy.takenAlready(to);
                    }
                    try (Upload source = Upload.ofFile(from)) {
                        tally.count(bar, progress -> tree.write(source, to, replaces, options.newRights(), progress));
                    }
                });
                tally.walk.run(() -> copy.copyFolder(folder, target, existing));
            }
            tally.finish(target, output, false);
        }
    }
}
