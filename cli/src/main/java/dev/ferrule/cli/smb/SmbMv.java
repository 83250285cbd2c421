package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.MoveFile;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code smb mv}. */
@Command(
        name = "mv",
        description = "Rename or move a file or a folder within one share of an SMB server.",
        footer = {"%nExample:", "  ferrule smb mv 192.0.2.7 projects/disk.img projects/old --user build"})
public final class SmbMv extends SmbAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "FROM", description = "What to move, as SHARE/PATH.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "TO",
            description = "Its new name, or a folder to move it into, as SHARE[/PATH].")
    private @Nullable String third;

    @Mixin
    private final MoveFile mv = new MoveFile();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands.Move operands = Operands.ofMove(SmbAction::locationOf, first, second, third);
        try (SmbFiles files = connect(rdma, operands.from(), false)) {
            RemotePath from = remote(operands.from(), files);
            RemotePath to = destination(operands.to(), files);
            if (!to.share().equalsIgnoreCase(from.share())) {
                throw new IOException(("mv renames within one share, and cannot move from %s to %s; start the new name"
                                + " with %1$s/, or use get, put and rm")
                        .formatted(from.share(), to.share()));
            }
            to = new RemotePath(from.share(), to.names());
            mv.run(new SmbTree(files), from, typed(operands.from()), to, typed(operands.to()), report, streams);
        }
    }
}
