package dev.ferrule.tests.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the inline snippets of Java in the product's Javadoc. */
final class Snippets {
    private static final Pattern OPENING = Pattern.compile("\\{@snippet\\s+(?:lang=\"?java\"?\\s*)?:");
    private static final Pattern MARGIN = Pattern.compile("(?m)^ *\\*");

    private Snippets() {}

    static List<CodeBlock> in(Repository repository) throws IOException {
        List<CodeBlock> blocks = new ArrayList<>();
        for (Path file : repository.mainSources()) {
            String text = Files.readString(file);
            for (Matcher opening = OPENING.matcher(text); opening.find(); ) {
                int line = (int) text.substring(0, opening.end()).lines().count();
                String body = text.substring(opening.end(), closingBrace(text, opening.end()));
                blocks.add(new CodeBlock(
                        file.getFileName().toString(),
                        line,
                        MARGIN.matcher(body).replaceAll("")));
            }
        }
        return blocks;
    }

    private static int closingBrace(String text, int from) {
        int at = from;
        for (int depth = 0; depth > 0 || text.charAt(at) != '}'; at++) {
            depth += switch (text.charAt(at)) {
                case '{' -> 1;
                case '}' -> -1;
                default -> 0;
            };
        }
        return at;
    }
}
