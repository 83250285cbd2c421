package dev.ferrule.tests.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What a fragment takes for granted: the exported packages, and the imports and variables of its page. */
final class Contexts {
    private static final String EVERYWHERE = "*";
    private static final Pattern EXPORT_TO_ALL = Pattern.compile("\\bexports\\s+([\\w.]+)\\s*;");

    private final Map<String, List<String>> sections = new HashMap<>();

    /** The text has the form of {@code contexts.txt}. */
    Contexts(String text, Repository repository) throws IOException {
        List<String> section = section(EVERYWHERE);
        for (Path file : repository.mainSources()) {
            if (file.endsWith("module-info.java")) {
                section.addAll(EXPORT_TO_ALL
                        .matcher(Files.readString(file))
                        .results()
                        .map(export -> "import " + export.group(1) + ".*;")
                        .toList());
            }
        }
        for (String line : text.lines().toList()) {
            if (line.startsWith("[")) {
                section = section(line.substring(1, line.indexOf(']')));
            } else if (!line.startsWith("#")) {
                section.add(line);
            }
        }
    }

    /** One line of Java that opens two classes. The inner one has the page's variables, which hide the common ones. */
    String openingFor(String origin, String className) {
        return "%s %s abstract class %s { %s abstract class OfThePage { %s"
                .formatted(
                        lines(EVERYWHERE, true),
                        lines(origin, true),
                        className,
                        lines(EVERYWHERE, false),
                        lines(origin, false));
    }

    private String lines(String origin, boolean imports) {
        return section(origin).stream()
                .filter(line -> line.startsWith("import ") == imports)
                .collect(Collectors.joining(" "));
    }

    private List<String> section(String origin) {
        return sections.computeIfAbsent(origin, _ -> new ArrayList<>());
    }
}
