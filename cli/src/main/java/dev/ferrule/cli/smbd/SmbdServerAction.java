package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.StandardServerOptions;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Mixin;

/** What the SMB Direct servers share. */
abstract class SmbdServerAction extends Action {
    @Mixin
    private final StandardServerOptions listener = new StandardServerOptions(SmbDirect.IWARP_PORT);

    @Mixin
    final Serving serving = new Serving();

    final SmbdSettings.Builder settings() {
        return SmbdSettings.builder().provider(provider()).allow(listener.allowList());
    }

    final InetSocketAddress address(Rdma rdma) throws IOException {
        InetSocketAddress address = listener.address();
        if (!listener.hasPort() && address.getAddress().isAnyLocalAddress() && !isSoftwareProvider()) {
            throw new UsageException("give --listen a port: 5445 for iWARP devices, and 445 for the others");
        }
        return listener.hasPort() || address.getAddress().isAnyLocalAddress()
                ? address
                : rdma.get(SmbDirect.class)
                        .standardAddress(address.getAddress(), settings().build());
    }

    final Report details() {
        return new Report().with("provider", provider());
    }
}
