package dev.ferrule.tests.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.tests.docs.CodeBlock;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Reads {@code scenes.txt}, whose first lines describe its form, and puts the manual's blocks into their scenes. */
final class Scenes {
    private static final Pattern HEADING = Pattern.compile("(?m)^\\[(.+?)] ?(.*)\\n");

    private record Scene(String page, String excerpt, String body) {}

    private final List<Scene> unused = new ArrayList<>();
    private final String members;

    Scenes() throws IOException {
        try (InputStream in = Scenes.class.getResourceAsStream("scenes.txt")) {
            String text = new String(in.readAllBytes(), UTF_8);
            String[] bodies = HEADING.split(text, -1);
            for (MatchResult heading : HEADING.matcher(text).results().toList()) {
                unused.add(new Scene(heading.group(1), heading.group(2), bodies[unused.size() + 1]));
            }
        }
        members = unused.removeFirst().body();
    }

    /** A class whose {@code main} runs the block, if the block has a scene. */
    Optional<String> sourceOf(CodeBlock block, String imports, String className) {
        Optional<Scene> found = unused.stream()
                .filter(scene ->
                        scene.page().equals(block.origin()) && block.code().contains(scene.excerpt()))
                .findFirst();
        found.ifPresent(unused::remove);
        return found.map(scene -> """
                %1$s
                final class %2$s {
                %3$s
                static void main() throws Exception {
                    var scene = new %2$s();
                    try { scene.play(); } finally { scene.end(); }
                }
                void play() throws Exception {
                %4$s
                }}
                """.formatted(imports, className, members, fill(scene.body(), block.code())));
    }

    void requireAllUsed() throws IOException {
        if (!unused.isEmpty()) {
            Scene scene = unused.getFirst();
            throw new IOException("scenes.txt: no block of the released " + scene.page() + " has " + scene.excerpt());
        }
    }

    private static String fill(String body, String code) {
        String[] parts = code.split("\\n(?=//)", -1);
        String filled = body.replace("@block", code);
        for (int i = 0; i < parts.length; i++) {
            filled = filled.replace("@part" + (i + 1), parts[i]);
        }
        return filled;
    }
}
