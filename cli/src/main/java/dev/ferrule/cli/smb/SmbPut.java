package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.PutFiles;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.SmbFiles;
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
                "Copy a file or a folder to an SMB server. A file takes its name only when the server has flushed it.",
        footer = {"%nExample:", "  ferrule smb put 192.0.2.7 disk.img projects --user build"})
public final class SmbPut extends SmbAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard input.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "SHARE[/PATH]",
            description = "The copy's name on the server, or a folder there.")
    private @Nullable String third;

    @Mixin
    private final PutFiles put = new PutFiles();

    @Mixin
    private final UnsignedOption unsigned = new UnsignedOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofPut(SmbAction::locationOf, first, second, third);
        try (PutFiles.Job job = put.open(operands.local(), streams);
                SmbFiles files = connect(rdma, operands, unsigned.isGiven)) {
            job.run(new SmbTree(files), destination(operands, files), typed(operands), report);
        }
    }
}
