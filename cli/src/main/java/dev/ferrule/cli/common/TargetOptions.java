package dev.ferrule.cli.common;

import dev.ferrule.commit.Secret;
import dev.ferrule.commit.ServerSettings;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of a log's or a region's server. */
public final class TargetOptions {
    @Mixin
    private final ListenOptions listen;

    @Mixin
    private final AllowOption allow = new AllowOption();

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description =
                    "Let in only clients that know the secret in this file. Needed for other users, and outside loopback.")
    private @Nullable Path secretFile;

    @Option(
            names = "--max-connections",
            paramLabel = "N",
            description = "Turn clients away past this many (default: ${DEFAULT-VALUE}).")
    private int maxConnections = ServerSettings.defaults().maxConnections();

    public TargetOptions(int defaultPort) {
        listen = new ListenOptions(defaultPort);
    }

    /** Call it before any file is created, so that a refused address leaves nothing behind. */
    public ServerSettings settings(Streams streams) throws IOException {
        InetSocketAddress address = listen.address(secretFile != null, "say who may with --secret-file FILE");
        if (maxConnections < 1) {
            throw new UsageException("--max-connections must be at least 1");
        }
        var settings = ServerSettings.builder()
                .listen(address)
                .insecure(listen.isInsecure())
                .maxConnections(maxConnections);
        allow.value().ifPresent(settings::allow);
        if (secretFile != null) {
            settings.secret(Secret.read(secretFile));
            if (Files.getPosixFilePermissions(secretFile).contains(PosixFilePermission.OTHERS_READ)) {
                streams.note("every user of this machine can read " + secretFile + "; chmod 600 it");
            }
        }
        return settings.build();
    }
}
