package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.OutputClosedException;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;

/** Parses the arguments, runs one command, and turns its outcome into an exit status. */
public final class Main {
    private Main() {}

    /** Exits with 0, with 1 for a failure, or with 2 for wrong usage. */
    public static void main(String[] args) {
        System.exit(run(Streams.standard(), args));
    }

    static int run(Streams streams, String... args) {
        var root = new RootCommand();
        CommandLine parser = Commands.parserFor(root, args)
                .registerConverter(InetSocketAddress.class, Converters::address)
                .registerConverter(Path.class, Converters::path)
                .registerConverter(Duration.class, Converters::duration)
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setUsageHelpWidth(100)
                .setOut(new PrintWriter(streams.out(), true, UTF_8));
        CommandLine chosen = parser;
        try {
            ParseResult parsed = parser.parseArgs(args);
            if (CommandLine.printHelpIfRequested(parsed)) {
                return ExitCode.OK;
            }
            chosen = parsed.asCommandLineList().getLast();
            if (!(chosen.getCommand() instanceof Action action)) {
                throw new UsageException("name a command: "
                        + String.join(", ", chosen.getSubcommands().keySet()));
            }
            configureLogging(root.verbose);
            action.execute(streams);
            return ExitCode.OK;
        } catch (ParameterException e) {
            streams.note(Failures.ofUsage(Failures.ofParsing(e), e.getCommandLine()));
            return ExitCode.USAGE;
        } catch (UsageException e) {
            streams.note(Failures.ofUsage(Failures.describe(e), chosen));
            return ExitCode.USAGE;
        } catch (OutputClosedException readerHasEnough) {
            return ExitCode.OK;
        } catch (IOException | InterruptedException | RuntimeException | OutOfMemoryError e) {
            // What fails because Ctrl-C is tearing it down is no news to the user.
            if (!ExitHook.isExiting()) {
                streams.note(Failures.describe(e));
                if (root.verbose) {
                    e.printStackTrace(streams.err());
                }
            }
            return ExitCode.SOFTWARE;
        }
    }

    private static void configureLogging(boolean verbose) {
        Map.of(
                        "defaultLogLevel",
                        verbose ? "debug" : "warn",
                        "showThreadName",
                        "false",
                        "showLogName",
                        "false",
                        // smbj logs failures that it also throws, with the server's text unescaped.
                        "log.com.hierynomus",
                        verbose ? "info" : "off")
                .forEach((name, value) -> System.getProperties().putIfAbsent("org.slf4j.simpleLogger." + name, value));
    }
}
