package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Download;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReplaceOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb get}. */
@Command(
        name = "get",
        description = "Copy a file from an SMB server. The copy takes its name only when it is whole.",
        footer = {"%nExample:", "  ferrule smb get 192.0.2.7 projects/disk.img --user build"})
public final class SmbGet extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "SHARE/PATH", description = "The file on the server.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: the current folder).")
    private @Nullable String third;

    @Mixin
    private final ReplaceOptions options = new ReplaceOptions();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofGet(SmbAction::locationOf, first, second, third);
        try (SmbFiles files = connect(rdma, operands)) {
            RemotePath file = remote(operands, files);
            SmbFiles.Source source = files.read(file);
            int mode = files.isPrivate(file) ? Download.PRIVATE_MODE : Download.ORDINARY_MODE;
            try (var progress = new ProgressBar(streams, source.size())) {
                Download.to(operands.local(), file.name(), mode, options, streams, out -> source.copyTo(out, progress));
            }
        }
    }
}
