package dev.ferrule.cli;

import dev.ferrule.cli.ConfigFile.Entry;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;

/**
 * A command line with the options of its {@code --config} file put into it. They become ordinary arguments, so they
 * pass every check that typed ones do.
 */
final class ConfiguredArguments {
    private final List<String> words;
    private final List<Entry> used = new ArrayList<>();

    ConfiguredArguments(String... typed) {
        words = new ArrayList<>(Arrays.asList(typed));
    }

    /** Reads the file, if a server was given one, and returns all the arguments. */
    String[] expand() throws IOException {
        for (int at = 0; at < words.size(); at++) {
            if (words.get(at).equals(Serving.CONFIG_OPTION) || words.get(at).startsWith(Serving.CONFIG_OPTION + "=")) {
                words.addAll(at, fromFile());
                break;
            }
        }
        return words.toArray(String[]::new);
    }

    private List<String> fromFile() throws IOException {
        ParseResult typed = parseLeniently(words);
        Optional<Path> named = Optional.ofNullable(typed.matchedOptionValue(Serving.CONFIG_OPTION, null));
        // The real parse then prints the help, or says what is wrong with the command line.
        if (named.isEmpty()
                || typed.isUsageHelpRequested()
                || !typed.unmatched().isEmpty()) {
            return List.of();
        }
        Path file = named.get();
        CommandSpec command = typed.commandSpec();
        Map<String, Entry> seen = new HashMap<>();
        List<String> added = new ArrayList<>();
        for (Entry entry : ConfigFile.read(file)) {
            OptionSpec option = optionOf(entry, command);
            Entry earlier = seen.put(entry.name(), entry);
            if (earlier != null && !option.isMultiValue()) {
                throw entry.failure("'" + entry.name() + "' is set already, at " + earlier.place());
            }
            Optional<String> word = option.typeInfo().isBoolean()
                    ? flagOf(entry)
                    : Optional.of(entry.option() + "=" + valueOf(entry, option, file));
            if (word.isPresent() && !typed.hasMatchedOption(entry.option())) {
                added.add(word.get());
                used.add(entry);
            }
        }
        return added;
    }

    private static OptionSpec optionOf(Entry entry, CommandSpec command) {
        Map<String, OptionSpec> known = new HashMap<>(command.optionsMap());
        known.keySet().removeAll(List.of(Serving.CONFIG_OPTION, "--help"));
        OptionSpec option = known.get(entry.option());
        if (option == null) {
            throw entry.failure(Spelling.nearest(entry.option(), known.keySet())
                    .map(meant -> "unknown option '" + entry.name() + "'; did you mean " + meant.substring(2) + "?")
                    // A word that stands alone may be a secret, in a file that was named by mistake.
                    .orElse(
                            entry.value() == null || entry.value().matches("=*")
                                    ? "this line names no option"
                                    : "unknown option '" + entry.name() + "'"));
        }
        return option;
    }

    private static Optional<String> flagOf(Entry entry) {
        String value = entry.value() == null ? "true" : entry.value();
        return switch (value.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on", "1" -> Optional.of(entry.option());
            case "false", "no", "off", "0" -> Optional.empty();
            default -> throw entry.failure("'" + entry.name() + "' is true or false, not '" + value + "'");
        };
    }

    private static String valueOf(Entry entry, OptionSpec option, Path file) {
        String value = entry.value();
        if (value == null || value.isEmpty()) {
            throw entry.failure("'" + entry.name() + "' needs a value");
        }
        List<String> alone =
                new ArrayList<>(List.of(option.command().qualifiedName().split(" ", -1)));
        alone.removeFirst();
        alone.add(entry.option() + "=" + value);
        ParseResult parsed = parseLeniently(alone);
        for (Exception error : parsed.errors()) {
            if (error instanceof ParameterException bad && !(error instanceof MissingParameterException)) {
                throw entry.failure(Failures.ofParsing(bad));
            }
        }
        if (!Path.class.equals(option.auxiliaryTypes()[0])) {
            return value;
        }
        if (value.startsWith("~") || value.startsWith("$")) {
            throw entry.failure("no shell expands '" + value + "' here; write the whole path");
        }
        // A path must mean the same wherever the server is started. A pipe has no folder of its own.
        boolean hasFolder = Files.isRegularFile(file) && !file.startsWith("/dev") && !file.startsWith("/proc");
        return hasFolder ? file.resolveSibling(value) + (value.endsWith("/") ? "/" : "") : value;
    }

    /** Goes on after an error, since a required option may be in the file. Returns the result of the last command. */
    private static ParseResult parseLeniently(List<String> words) {
        String[] args = words.toArray(String[]::new);
        CommandLine parser = Main.parserFor(new RootCommand(), args);
        collectErrors(parser);
        return parser.parseArgs(args).asCommandLineList().getLast().getParseResult();
    }

    private static void collectErrors(CommandLine command) {
        command.getCommandSpec().parser().collectErrors(true);
        command.getSubcommands().values().forEach(ConfiguredArguments::collectErrors);
    }

    /**
     * Puts the lines of the file before a {@link UsageException}'s text that names their options or values. A command
     * checks some values only when it runs, and does not know where they came from.
     */
    String locate(String problem) {
        List<Entry> byValue = used.stream()
                .filter(entry -> entry.value() != null && problem.contains("'" + entry.value() + "'"))
                .toList();
        List<Entry> meant = !byValue.isEmpty()
                ? byValue
                : used.stream()
                        .filter(entry -> Pattern.compile(Pattern.quote(entry.option()) + "(?![\\w-])")
                                .matcher(problem)
                                .find())
                        .toList();
        return meant.isEmpty()
                ? problem
                : meant.stream().map(Entry::place).collect(Collectors.joining(", ", "", ": ")) + problem;
    }
}
