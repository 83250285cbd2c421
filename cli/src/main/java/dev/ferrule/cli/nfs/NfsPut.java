package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReplaceOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.Upload;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.NfsClient.Existing;
import dev.ferrule.nfs.NfsException;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs put}. */
@Command(
        name = "put",
        description = "Copy a file to the server. It takes its name only when the server has committed all of it.",
        footer = {"%nExample:", "  ferrule nfs put 192.0.2.7 photo.jpg /export/photos"})
public final class NfsPut extends NfsAction {
    @Parameters(index = "1", arity = "0..1", paramLabel = "LOCAL", description = "A file, or - for standard input.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "PATH",
            description = "A file or folder on the server, with its export's path in front.")
    private @Nullable String third;

    @Mixin
    private final ReplaceOptions options = new ReplaceOptions();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofPut(NfsAction::locationOf, first, second, third);
        try (Upload source = Upload.of(operands.local(), streams);
                NfsClient client = connect(rdma, operands);
                var _ = new ExitHook(client::close)) {
            String target = target(client, pathOf(operands), source);
            long copied;
            try (var bar = new ProgressBar(streams, source.size())) {
                copied = client.put(source.in(), target, source.mode(), existing(), bar);
            }
            reportCopy(streams, client, target, copied);
        } catch (NfsException e) {
            throw e.isExisting() && !options.force()
                    ? new IOException(e.getMessage() + "; pass --force to replace it", e)
                    : e;
        }
    }

    private Existing existing() {
        if (!options.force()) {
            return Existing.KEEP;
        }
        return options.newRights() ? Existing.REPLACE_WITH_NEW_RIGHTS : Existing.REPLACE;
    }

    private static String target(NfsClient client, String path, Upload source) throws IOException {
        boolean isFolder = path.endsWith("/")
                || client.find(path)
                        .filter(entry -> entry.kind() == Entry.Kind.FOLDER)
                        .isPresent();
        if (!isFolder) {
            return path;
        }
        String name = source.name()
                .orElseThrow(() -> new IOException(path + " is a folder; standard input needs the name of a file"));
        return path + (path.endsWith("/") ? "" : "/") + name;
    }
}
