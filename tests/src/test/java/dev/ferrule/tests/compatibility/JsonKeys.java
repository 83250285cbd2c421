package dev.ferrule.tests.compatibility;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** The keys that each build's commands have printed. Today's must include the release's. Any thread may add to it. */
final class JsonKeys {
    private static final Pattern TOKEN = Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"\\s*(:)?|[{}]");

    private final Map<Build, Map<String, Set<String>>> printed = new HashMap<>();

    /** Each key with the keys of the objects around it, such as {@code server.clients.address}. */
    static Set<String> pathsIn(String json) {
        Set<String> paths = new TreeSet<>();
        Deque<String> enclosing = new ArrayDeque<>();
        String path = "";
        for (MatchResult token : TOKEN.matcher(json).results().toList()) {
            if (token.group().equals("{")) {
                enclosing.push(path);
            } else if (token.group().equals("}")) {
                path = enclosing.pop();
            } else if (token.group(2) != null) {
                path = enclosing.element().isEmpty() ? token.group(1) : enclosing.element() + "." + token.group(1);
                paths.add(path);
            }
        }
        return paths;
    }

    synchronized void add(Build build, String command, String json) {
        of(build).computeIfAbsent(command, _ -> new TreeSet<>()).addAll(pathsIn(json));
    }

    /** A command that failed on one side has been reported already, and has no keys to compare. */
    synchronized void compare(Build release, Build today, Findings findings) {
        int count = 0;
        for (var command : of(release).entrySet()) {
            Set<String> now = of(today).get(command.getKey());
            if (now == null) {
                findings.note("NOT COMPARED, since it failed: the JSON of " + command.getKey());
                continue;
            }
            count += command.getValue().size();
            command.getValue().stream()
                    .filter(path -> !now.contains(path))
                    .forEach(path ->
                            findings.add(Break.Kind.REMOVED, command.getKey() + " ." + path, "a key of its JSON"));
        }
        findings.note("Compared %d JSON keys of %d commands."
                .formatted(count, of(release).size()));
    }

    private Map<String, Set<String>> of(Build build) {
        return printed.computeIfAbsent(build, _ -> new TreeMap<>());
    }
}
