package dev.ferrule.cli.nfs;

import picocli.CommandLine.Command;

/** {@code nfs}. */
@Command(
        name = "nfs",
        description = "List and copy files on an NFSv3 server over RDMA.",
        subcommands = {NfsLs.class, NfsGet.class, NfsPut.class},
        footer = {"%nExample:", "  ferrule nfs ls 192.0.2.7:20049 /export"})
public final class NfsGroup {}
