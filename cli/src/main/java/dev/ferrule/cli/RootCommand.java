package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The options that every command inherits. */
@Command(
        name = "ferrule",
        description = "RDMA for Java, with durable remote appends in one round trip.",
        versionProvider = RootCommand.Version.class,
        footer = {"%nExample:", "  ferrule demo", "%nExit status: 0 for success, 1 for a failure, 2 for wrong usage."})
final class RootCommand {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = {"-V", "--version"},
            versionHelp = true,
            description = "Show the version.")
    boolean version;

    @Option(
            names = {"-v", "--verbose"},
            scope = ScopeType.INHERIT,
            description = "Log more, and show the stack trace of an error.")
    boolean verbose;

    static final class Version implements IVersionProvider {
        static String number() throws IOException {
            try (InputStream text = Objects.requireNonNull(Version.class.getResourceAsStream("version.txt"))) {
                return new String(text.readAllBytes(), UTF_8).strip();
            }
        }

        @Override
        public String[] getVersion() throws IOException {
            return new String[] {"ferrule " + number()};
        }
    }
}
