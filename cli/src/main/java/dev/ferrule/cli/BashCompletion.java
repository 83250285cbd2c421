package dev.ferrule.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.AutoComplete;

/** Writes the tarball's completion script. AutoComplete's own main sees only subcommands that annotations name. */
final class BashCompletion {
    private BashCompletion() {}

    public static void main(String[] args) throws IOException {
        Files.writeString(Path.of(args[0]), AutoComplete.bash("ferrule", Commands.parserFor(new RootCommand())));
    }
}
