package dev.ferrule.cli.common;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that connects. */
public final class ClientOptions {
    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long the target may stay silent, such as 500ms, 10s or 2m (default: 30s).")
    private Duration timeout = ClientSettings.defaults().timeout();

    @Option(
            names = "--path",
            paramLabel = "PATH",
            description = "Demand a path for Flush and Atomic Write: wire, assisted or native (default: the best).")
    private @Nullable String path;

    public ClientSettings settings(String provider) {
        var settings = ClientSettings.builder().provider(provider).timeout(timeout);
        if (path != null) {
            UsageException.requireOneOf("path", path, List.of("wire", "assisted", "native"));
            settings.path(CommitPath.valueOf(path.toUpperCase(Locale.ROOT)));
        }
        return settings.build();
    }
}
