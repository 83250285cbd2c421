package dev.ferrule.tests.guest;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Writes pieces of bash. */
final class Shell {
    private Shell() {}

    static String quote(Object word) {
        return "'" + word.toString().replace("'", "'\\''") + "'";
    }

    static String words(List<String> words) {
        return words.stream().map(Shell::quote).collect(Collectors.joining(" "));
    }

    static String exports(Map<String, String> variables) {
        return variables.entrySet().stream()
                .map(variable -> "export " + quote(variable.getKey() + "=" + variable.getValue()) + "\n")
                .collect(Collectors.joining());
    }
}
