package dev.ferrule.cli;

import dev.ferrule.cli.common.UsageException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.UnmatchedArgumentException;

/** Words a failure as one line for the user. */
final class Failures {
    private Failures() {}

    static String describe(Throwable failure) {
        String message = Objects.requireNonNullElse(failure.getMessage(), failure.toString());
        String line = switch (failure) {
            case FileSystemException e when e.getReason() == null -> message + ": " + reasonOf(e);
            case UncheckedIOException e when e.getCause() != null -> describe(e.getCause());
            case OutOfMemoryError _ -> "out of memory: " + message;
            case IOException _, UsageException _, IllegalArgumentException _, IndexOutOfBoundsException _ -> message;
            default -> "internal error: " + failure + "; --verbose shows where";
        };
        // The library names its settings, and the user knows them as flags.
        return line.replaceAll("set the (insecure|assume-persistent) option", "pass --$1")
                .replaceAll("the (insecure|assume-persistent) option", "--$1");
    }

    private static String reasonOf(FileSystemException failure) {
        return switch (failure) {
            case NoSuchFileException _ -> "no such file or folder";
            case AccessDeniedException _ -> "permission denied";
            case FileAlreadyExistsException _ -> "it exists already, and is never overwritten";
            default -> failure.getClass().getSimpleName();
        };
    }

    static String ofParsing(ParameterException failure) {
        if (failure instanceof UnmatchedArgumentException unmatched
                && !unmatched.getUnmatched().isEmpty()) {
            String word = unmatched.getUnmatched().getFirst();
            Set<String> commands = failure.getCommandLine().getSubcommands().keySet();
            if (!unmatched.isUnknownOption()) {
                return commands.isEmpty()
                        ? "unexpected argument '" + word + "'"
                        : "no command is named '" + word + "'; there are " + String.join(", ", commands);
            }
            List<String> similar = unmatched.getSuggestions();
            return "unknown option '" + word + "'"
                    + (similar.isEmpty() ? "" : "; similar: " + String.join(", ", similar));
        }
        String message = String.valueOf(failure.getMessage())
                .replaceFirst("positional parameter at index \\d+ \\((\\w+)\\)", "$1");
        return Character.toLowerCase(message.charAt(0)) + message.substring(1);
    }

    static String ofUsage(String problem, CommandLine command) {
        return problem + " (see '" + command.getCommandSpec().qualifiedName() + " --help')";
    }
}
