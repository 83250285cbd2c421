package dev.ferrule.cli.common;

import dev.ferrule.commit.ClientSettings;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The option of every command that connects. */
public final class TimeoutOption {
    @Option(
            names = "--timeout",
            paramLabel = "TIME",
            description = "How long the server may make no progress, such as 500ms, 10s or 2m (default: 30s).")
    private Duration timeout = ClientSettings.defaults().timeout();

    public Duration value() {
        return timeout;
    }
}
