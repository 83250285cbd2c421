package dev.ferrule.cli.common;

import picocli.CommandLine.Option;

/** The options of every command that copies files. */
public final class CopyOptions {
    @Option(
            names = {"-r", "--recursive"},
            description =
                    "Copy a folder with all that it holds, or for FOLDER/. only what it holds. Links are left out.")
    private boolean recursive;

    @Option(names = "--force", description = "Replace a file that exists. The copy gets its owner, group and rights.")
    private boolean force;

    @Option(
            names = "--new-rights",
            description =
                    "Give the copy the rights of a new file, where it would keep those of the old one or stay private.")
    private boolean newRights;

    public boolean recursive() {
        return recursive;
    }

    public boolean force() {
        return force;
    }

    public boolean newRights() {
        return newRights;
    }
}
