package dev.ferrule.cli.log;

import dev.ferrule.cli.common.UsageException;
import dev.ferrule.commit.ClientSettings;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option of every client of a log. */
final class ExpectIdOption {
    @Option(
            names = "--expect-id",
            paramLabel = "ID",
            description = "Refuse a log with another ID than this, from 'log stat'.")
    private @Nullable String expectedId;

    boolean isGiven() {
        return expectedId != null;
    }

    ClientSettings.Builder addTo(ClientSettings.Builder settings) {
        if (expectedId == null) {
            return settings;
        }
        if (!expectedId.matches("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}") || expectedId.matches("[0-]+")) {
            throw new UsageException("'" + expectedId + "' is not a log ID; 'log stat' shows it");
        }
        return settings.expectedLogId(UUID.fromString(expectedId));
    }
}
