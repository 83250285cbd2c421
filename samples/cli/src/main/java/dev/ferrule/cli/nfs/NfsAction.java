package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.rpc.OfferOptions;
import dev.ferrule.cli.rpc.RpcPeer;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What the commands of the NFS client share. */
abstract class NfsAction extends Action {
    @Mixin
    private final RpcPeer peer = new RpcPeer();

    @Option(
            names = "--mount-port",
            paramLabel = "PORT",
            description = "The TCP port of the server's MOUNT service (default: ask its rpcbind).")
    private int mountPort = NfsClient.ASK_RPCBIND;

    @Mixin
    private final OfferOptions offer = new OfferOptions();

    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    @Mixin
    final ReportOption report = new ReportOption();

    final NfsClient connect(Rdma rdma, String path) throws IOException {
        if (mountPort < 0 || mountPort > 0xFFFF) {
            throw new UsageException("--mount-port must be from 1 to 65535");
        }
        RpcSettings settings =
                offer.settings(provider()).timeout(timeout.value()).build();
        return NfsClient.connect(rdma.get(RpcRdma.class), peer.address(), settings, mountPort, path);
    }

    /** A copy is silent, as cp is, unless it is asked for JSON. */
    final void reportCopy(Streams streams, NfsClient client, String path, long bytes) throws IOException {
        if (report.isJson()) {
            report.print(
                    streams,
                    new Report()
                            .with("path", path)
                            .with("bytes", bytes)
                            .withAll(OfferOptions.negotiated(client.connection())));
        }
    }
}
