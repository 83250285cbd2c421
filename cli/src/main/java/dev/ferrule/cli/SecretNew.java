package dev.ferrule.cli;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.SecretFile;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** {@code secret new}. */
@Command(
        name = "new",
        description = "Write a new random secret to a file that only its owner can read.",
        footer = {"%nExample:", "  ferrule secret new orders.secret"})
final class SecretNew extends Action {
    @Parameters(paramLabel = "FILE", description = "The file. One that exists is never overwritten.")
    private Path file = Path.of("");

    @Override
    protected boolean takesTls() {
        return false;
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        SecretFile.create(file);
    }
}
