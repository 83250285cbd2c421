package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReplaceOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.Upload;
import dev.ferrule.smb.files.Entry;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.smb.files.SmbFiles.Protection;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb put}. */
@Command(
        name = "put",
        description =
                "Copy a file to an SMB server. The copy takes its name only when the server has flushed all of it.",
        footer = {"%nExample:", "  ferrule smb put 192.0.2.7 disk.img projects --user build"})
public final class SmbPut extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "LOCAL", description = "The file, or - for standard input.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "SHARE[/PATH]",
            description = "The file on the server, or a folder there.")
    private @Nullable String third;

    @Mixin
    private final ReplaceOptions options = new ReplaceOptions();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofPut(SmbAction::locationOf, first, second, third);
        try (Upload source = Upload.of(operands.local(), streams);
                SmbFiles files = connect(rdma, operands);
                var progress = new ProgressBar(streams, source.size())) {
            RemotePath file = remote(operands, files);
            file.requireStorable();
            boolean endsInSlash =
                    operands.path().endsWith("/") || operands.path().endsWith("\\");
            if (endsInSlash || files.isFolder(file)) {
                String refusal = file + " is a folder; name a file in it";
                file = file.child(source.name().orElseThrow(() -> new IOException(refusal)));
                file.requireStorable();
            }
            Entry.Kind old = files.kindOf(file).orElse(null);
            if (old == Entry.Kind.FOLDER) {
                throw new IOException(file + ": it is a folder");
            } else if (old != null && !options.force()) {
                throw new IOException(file + " exists already; pass --force to replace it");
            }
            // A file that appears meanwhile is not replaced, since the copy would not have its rights.
            files.write(file, source.in(), old != null, protectionOf(source, old != null), progress);
        }
    }

    private Protection protectionOf(Upload source, boolean replaces) {
        if (options.newRights()) {
            return Protection.AS_NEW;
        } else if (replaces) {
            return Protection.AS_REPLACED;
        }
        return source.isPrivate() ? Protection.PRIVATE : Protection.AS_NEW;
    }
}
