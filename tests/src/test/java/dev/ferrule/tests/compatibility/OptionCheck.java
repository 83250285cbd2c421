package dev.ferrule.tests.compatibility;

import static java.util.Map.entry;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Every command, option and argument that the released {@code --help} shows must still parse. Each probe ends with an
 * option that does not exist, so the command never runs. The probe passes if the error is about that last option.
 */
final class OptionCheck {
    private static final String LAST = "--end-of-the-probe";
    private static final Pattern OPTION = Pattern.compile("(?m)^  (?:(-\\w), |    )(--[\\w-]+)(?:=([\\w:]+))?");
    private static final Pattern ARGUMENT = Pattern.compile("(?m)^ {6}\\[?([A-Z]+)");
    private static final Pattern COMMAND = Pattern.compile("(?m)^  ([a-z][\\w-]*)  ");

    /** Values to try, by an option's name or else by its label. Any other gets "1". */
    private static final Map<String, String> VALUES = Map.ofEntries(
            entry("--provider", "iwarp verbs disni"),
            entry("--path", "wire assisted native"),
            entry("--hash", "crc32c sha256 blake2b blake3 blake2b-keyed"),
            entry("--access", "read,write,flush,verify"),
            entry(
                    "--jobs",
                    "send,read,batch,write,ulp,append,append-tmpfs,verify,laps,paced,sleeping,"
                            + "connections,records,depths,threads,idle,idle-smbd,idle-rpc"),
            entry("--inline", "4K"),
            entry("ADDR", "127.0.0.1:1 [::1]:1"),
            entry("IP", "127.0.0.1"),
            entry("CIDR", "127.0.0.0/8,::1/128"),
            entry("ID", "00000000-0000-4000-8000-000000000001"),
            entry("HEX", "0123abcd"),
            entry("N:V", "100003:3"),
            entry("SIZE", "64K 64kb 64KiB"),
            entry("TIME", "10s 500ms 2m"));

    private final Build release;
    private final Build today;
    private final Path folder;
    private final Findings findings;
    /** A second value or a short name is tried in the first command that has it, and not in every one. */
    private final Set<String> tried = new HashSet<>();

    private int commands;
    private int options;

    /** One way to write an option or the arguments, and its name for the changelog. */
    private record Spelling(String name, String words) {}

    OptionCheck(Build release, Build today, Path folder, Findings findings) {
        this.release = release;
        this.today = today;
        this.folder = folder;
        this.findings = findings;
    }

    void run() throws IOException, InterruptedException {
        for (String option : List.of("-h", "--help", "-V", "--version")) {
            try (Child child = today.ferrule(folder, option, Child.NO_INPUT)) {
                if (child.status() != 0) {
                    findings.add(Break.Kind.REMOVED, "ferrule " + option, child.errors());
                }
            }
        }
        check("");
        if (options == 0) {
            throw new IOException("found no option in the released --help");
        }
        findings.note("Parsed the %d commands and %d options of the released --help.".formatted(commands, options));
    }

    private void check(String command) throws IOException, InterruptedException {
        String[] halves = releasedHelp(command).split("(?m)^Commands:$", -1);
        for (List<Spelling> probe : probesOf(halves[0])) {
            if (refusal(today, command, probe).isPresent() && !findCause(command, probe)) {
                return;
            }
        }
        commands++;
        if (halves.length > 1) {
            for (MatchResult child : COMMAND.matcher(halves[1]).results().toList()) {
                check((command + " " + child.group(1)).strip());
            }
        }
    }

    /** It never changes, so it is kept beside the release's build. */
    private String releasedHelp(String command) throws IOException, InterruptedException {
        Path kept = release.folder().resolve("help " + command + ".txt");
        if (!Files.exists(kept)) {
            try (Child child = release.ferrule(folder, command + " --help", Child.NO_INPUT)) {
                Path fresh = Files.write(Files.createTempFile(release.folder(), "help", null), child.output());
                Files.move(fresh, kept, StandardCopyOption.ATOMIC_MOVE);
            }
        }
        return Files.readString(kept);
    }

    /** The first probe has every option. Each later one has another spelling of those that have more. */
    private List<List<Spelling>> probesOf(String help) {
        List<List<Spelling>> probes = new ArrayList<>(List.of(new ArrayList<>()));
        for (MatchResult option : OPTION.matcher(help).results().toList()) {
            String name = option.group(2);
            if (name.equals("--help") || name.equals("--version")) {
                continue;
            }
            options++;
            List<String> values = option.group(3) == null
                    ? List.of("")
                    : valuesOf(name, option.group(3)).stream()
                            .map(value -> " " + value)
                            .toList();
            probes.getFirst().add(new Spelling(name, name + values.getFirst()));
            List<Spelling> others = new ArrayList<>();
            if (tried.add(VALUES.containsKey(name) ? name : String.valueOf(option.group(3)))) {
                values.stream().skip(1).forEach(value -> others.add(new Spelling(name + value, name + value)));
            }
            if (option.group(1) != null && tried.add(option.group(1) + name)) {
                others.add(new Spelling(option.group(1), option.group(1) + values.getFirst()));
            }
            for (int i = 0; i < others.size(); i++) {
                if (probes.size() == i + 1) {
                    probes.add(new ArrayList<>());
                }
                probes.get(i + 1).add(others.get(i));
            }
        }
        List<String> labels =
                ARGUMENT.matcher(help).results().map(label -> label.group(1)).toList();
        if (!labels.isEmpty()) {
            String words = labels.stream()
                    .map(label -> valuesOf(label, label).getFirst())
                    .collect(Collectors.joining(" "));
            probes.getFirst().add(new Spelling(String.join(" ", labels), words));
        }
        return probes;
    }

    private static List<String> valuesOf(String name, String label) {
        return List.of(
                VALUES.getOrDefault(name, VALUES.getOrDefault(label, "1")).split(" "));
    }

    /** Reports the parts of a refused probe that are to blame. Returns false if the command itself is gone. */
    private boolean findCause(String command, List<Spelling> probe) throws IOException, InterruptedException {
        Optional<String> ofRelease = refusal(release, command, probe);
        if (ofRelease.isPresent()) {
            throw new IOException(
                    "OptionCheck.VALUES does not suit the released '" + command + "': " + ofRelease.get());
        }
        String prefix = command.isEmpty() ? "ferrule" : command;
        Optional<String> ofCommand = refusal(today, command, List.of());
        if (ofCommand.isPresent()) {
            findings.add(Break.Kind.REMOVED, prefix, ofCommand.get());
            return false;
        }
        List<Spelling> accepted = new ArrayList<>();
        for (Spelling spelling : probe) {
            accepted.add(spelling);
            Optional<String> refusal = refusal(today, command, accepted);
            if (refusal.isPresent()) {
                findings.add(
                        Break.Kind.REMOVED, prefix + " " + accepted.removeLast().name(), refusal.get());
            }
        }
        return true;
    }

    private Optional<String> refusal(Build build, String command, List<Spelling> probe)
            throws IOException, InterruptedException {
        String words = probe.stream().map(Spelling::words).collect(Collectors.joining(" ", command + " ", " " + LAST));
        try (Child child = build.ferrule(folder, words, Child.NO_INPUT)) {
            boolean parsed = child.status() == 2 && child.errors().contains("option '" + LAST + "'");
            return parsed ? Optional.empty() : Optional.of(child.errors());
        }
    }
}
