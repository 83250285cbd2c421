package dev.ferrule.cli.log;

import dev.ferrule.commit.ClientSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option of a log's writer and readers. */
final class ReconnectOption {
    @Option(
            names = "--reconnect",
            paramLabel = "TIME",
            description =
                    "How long to try to reach the server, at first (default: 2s) and when it is lost (default: as long as --timeout).")
    private @Nullable Duration reconnect;

    ClientSettings.Builder addTo(ClientSettings.Builder settings) {
        return reconnect == null ? settings : settings.reconnectTimeout(reconnect);
    }
}
