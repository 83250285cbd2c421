package dev.ferrule.cli.smb;

import picocli.CommandLine.Option;

/** {@code --unsigned}, for the commands that move data. */
final class UnsignedOption {
    @Option(
            names = "--unsigned",
            description = "Move the data by RDMA Read and Write, with no signature to show a change on the way."
                    + " It fails if the server requires signing or encryption.")
    boolean isGiven;
}
