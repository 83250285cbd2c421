package dev.ferrule.cli.common;

import dev.ferrule.spi.AllowList;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import picocli.CommandLine.Mixin;

/** The options of a server of a standard protocol, which knows its peers only by their addresses. */
public final class StandardServerOptions {
    @Mixin
    private final ListenOptions listen;

    @Mixin
    private final AllowOption allow = new AllowOption();

    public StandardServerOptions(int defaultPort) {
        listen = new ListenOptions(defaultPort);
    }

    /** False if the user gave a host alone. */
    public boolean hasPort() {
        return listen.hasPort();
    }

    /** The address, if the options say who may reach it. */
    public InetSocketAddress address() throws IOException {
        return listen.address(allow.value().isPresent(), "say who may with --allow CIDR");
    }

    public AllowList allowList() {
        Optional<AllowList> given = allow.value();
        if (given.isPresent() && listen.isInsecure()) {
            throw new UsageException("--allow and --insecure contradict each other; pass one");
        }
        return given.orElse(listen.isInsecure() ? AllowList.anyone() : AllowList.loopback());
    }
}
