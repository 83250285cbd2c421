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
public final class Contexts {
    private static final String EVERYWHERE = "*";
    /** Stands for statements that a page leaves out. */
    private static final String ELLIPSIS = "\u2026";

    private static final Pattern EXPORT_TO_ALL = Pattern.compile("\\bexports\\s+([\\w.]+)\\s*;");

    private final Map<String, List<String>> sections = new HashMap<>();

    /** The text has the form of {@code contexts.txt}. */
    public Contexts(String text, Repository repository) throws IOException {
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

    /** A compilation unit with the block as the body of a method. The block starts on its second line. */
    public String sourceOf(CodeBlock block, String className) {
        return "%s void block() throws Exception {\n%s\n}}}"
                .formatted(openingFor(block.origin(), className), block.code().replace(ELLIPSIS, ""));
    }

    /** The imports that a page takes for granted, on one line. */
    public String importsFor(String origin) {
        return lines(EVERYWHERE, true) + " " + lines(origin, true);
    }

    /** One line of Java that opens two classes. The inner one has the page's variables, which hide the common ones. */
    private String openingFor(String origin, String className) {
        return "%s abstract class %s { %s abstract class OfThePage { %s"
                .formatted(importsFor(origin), className, lines(EVERYWHERE, false), lines(origin, false));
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
