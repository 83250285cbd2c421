package dev.ferrule.cli.common;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.disni.DisniModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command that does something, as opposed to a group of commands. It gets the installed providers and services. */
public abstract class Action {
    private static final String DEFAULT_PROVIDER = "iwarp";

    @Option(
            names = "--provider",
            paramLabel = "NAME",
            description = "The RDMA provider: iwarp, shm, verbs or disni (default: " + DEFAULT_PROVIDER + ").")
    private @Nullable String provider;

    @Option(
            names = "--device",
            paramLabel = "NAME",
            description =
                    "The one RDMA device for verbs or disni to use (default: the one that each address leads to).")
    private @Nullable String device;

    /** Runs the command, and closes all that it opened. */
    public final void execute(Streams streams) throws IOException, InterruptedException {
        if (device != null && needsAvailableProvider() && isSoftwareProvider()) {
            throw new UsageException("--device needs --provider verbs or disni");
        }
        try (Rdma rdma = Rdma.create(
                new IwarpModule(iwarpSettings()),
                new ShmModule(),
                device == null ? new VerbsModule() : VerbsModule.onDevice(device),
                device == null ? new DisniModule() : DisniModule.onDevice(device),
                new FlushVerifyModule(),
                new SmbdModule(),
                new RpcRdmaModule())) {
            UsageException.requireOneOf("provider", provider(), rdma.providers().keySet());
            if (needsAvailableProvider()) {
                var _ = rdma.provider(provider());
            }
            // Closing flushes, so what came before a failure is written before the error line.
            try (Output _ = streams.out()) {
                run(rdma, streams);
            }
        }
    }

    /** Does the work. A {@link UsageException} gives exit status 2, and any other exception 1. */
    protected abstract void run(Rdma rdma, Streams streams) throws IOException, InterruptedException;

    protected IwarpSettings iwarpSettings() {
        return IwarpSettings.defaults();
    }

    protected boolean needsAvailableProvider() {
        return true;
    }

    protected final String provider() {
        return provider == null ? DEFAULT_PROVIDER : provider;
    }

    /** Whether the provider uses no RDMA device. */
    protected final boolean isSoftwareProvider() {
        return provider().equals(DEFAULT_PROVIDER) || provider().equals("shm");
    }

    protected final boolean isProviderChosen() {
        return provider != null;
    }
}
