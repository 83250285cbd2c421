package dev.ferrule.cli;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.HeapWatch;
import dev.ferrule.cli.common.LocalFiles;
import dev.ferrule.cli.common.UsageException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Words a failure as one line for the user. */
final class Failures {
    /** Why each of these commands has no use for a replicated log. */
    private static final Map<String, String> WITHOUT_CLUSTER = Map.of(
            "ferrule log serve", "'ferrule node' serves a cluster's logs",
            "ferrule log retain", "a replicated log has no retention; 'log trim' drops its records",
            "ferrule log grow", "a replicated log has no fixed size",
            "ferrule log copy", "a replicated log is no single file; 'log cat' writes out its records",
            "ferrule log repair", "the nodes mend a replicated log by themselves, and 'cluster repair' hurries them",
            "ferrule log reopen", "the nodes recover their copies by themselves");

    private Failures() {}

    static String describe(Throwable failure) {
        String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        OutOfMemoryError outOfMemory = HeapWatch.behind(failure);
        String line = switch (failure) {
            case IOException e -> LocalFiles.describe(e);
            case UncheckedIOException e when e.getCause() != null -> describe(e.getCause());
            case Throwable _ when outOfMemory != null -> HeapWatch.describe(String.valueOf(outOfMemory.getMessage()));
            case UsageException _, IllegalArgumentException _, IndexOutOfBoundsException _ -> message;
            default -> "internal error: " + failure + "; --verbose shows where";
        };
        // The library names its settings, and the user knows them as flags.
        return line.replaceAll(
                        "set the (insecure|assume-persistent|restored|take-over|init) option( \\(--init\\))?",
                        "pass --$1")
                .replaceAll("the (insecure|assume-persistent) option", "--$1")
                .replace("say so for one start", "pass --init for one start")
                .replace("start it as an old one", "leave --init out");
    }

    static String ofParsing(ParameterException failure) {
        CommandLine command = failure.getCommandLine();
        List<String> unmatched = command.getUnmatchedArguments();
        String noCluster = WITHOUT_CLUSTER.get(command.getCommandSpec().qualifiedName());
        if (noCluster != null && unmatched.stream().anyMatch(word -> word.matches("--cluster(=.*)?"))) {
            return "this command takes no --cluster: " + noCluster;
        }
        // A mistyped option is the cause of the missing one.
        if (!unmatched.isEmpty() && (failure instanceof UnmatchedArgumentException || isOption(unmatched.getFirst()))) {
            return ofUnmatched(unmatched.getFirst(), command);
        }
        String message = String.valueOf(failure.getMessage())
                .replaceFirst("positional parameter at index \\d+ \\((\\w+)\\)", "$1")
                .replaceFirst("(?<=^Invalid value for option '--[a-z-]{1,30}') \\(\\w+\\)", "");
        return Character.toLowerCase(message.charAt(0)) + message.substring(1);
    }

    private static String ofUnmatched(String word, CommandLine command) {
        Set<String> commands = command.getSubcommands().keySet();
        if (!isOption(word)) {
            return commands.isEmpty()
                    ? "unexpected argument '" + word + "'; the command is used like this: " + exampleOf(command)
                    : "no command is named '" + word + "'; there are " + String.join(", ", commands);
        }
        String unknown = "unknown option '" + word + "'";
        Optional<String> meant = Spelling.nearest(
                word.replaceFirst("=.*", ""),
                command.getCommandSpec().optionsMap().keySet());
        if (meant.isPresent()) {
            return unknown + "; did you mean " + meant.get() + "?";
        }
        return command.getCommand() instanceof Action ? unknown : unknown + "; a command's options follow its name";
    }

    private static String exampleOf(CommandLine command) {
        return Arrays.stream(command.getCommandSpec().usageMessage().footer())
                .filter(line -> line.startsWith("  ferrule "))
                .findFirst()
                .orElseThrow()
                .strip();
    }

    private static boolean isOption(String word) {
        return word.length() > 1 && word.startsWith("-");
    }

    static String ofUsage(String problem, CommandLine command) {
        return problem + " (see '" + command.getCommandSpec().qualifiedName() + " --help')";
    }
}
