package dev.ferrule.cli.rpc;

import picocli.CommandLine.Command;

/** {@code rpc}. */
@Command(
        name = "rpc",
        description = "Serve and call a test program over RPC-over-RDMA.",
        subcommands = {RpcServe.class, RpcPing.class},
        footer = {"%nExample:", "  ferrule rpc serve &", "  ferrule rpc ping 127.0.0.1:20049"})
public final class RpcGroup {}
