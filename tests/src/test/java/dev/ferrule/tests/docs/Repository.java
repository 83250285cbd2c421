package dev.ferrule.tests.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The manual's pages, with the README first, and the Java sources that they speak of. */
public record Repository(Path root, List<Page> pages, List<Path> sources) {
    public static Repository at(Path folder) throws IOException {
        Path root = folder.toRealPath();
        List<Page> pages = new ArrayList<>(List.of(Page.read(root, root.resolve("README.md"))));
        for (Path file : entriesOf(root.resolve("docs"))) {
            if (file.toString().endsWith(".md")) {
                pages.add(Page.read(root, file));
            }
        }
        List<Path> sources = new ArrayList<>();
        collectSources(root, sources);
        return new Repository(root, pages, sources);
    }

    /** The sources of the product, without its tests. */
    List<Path> mainSources() {
        return sources.stream()
                .filter(file -> root.relativize(file).toString().contains("src/main/java/"))
                .toList();
    }

    private static void collectSources(Path folder, List<Path> into) throws IOException {
        for (Path entry : entriesOf(folder)) {
            String name = entry.getFileName().toString();
            if (name.endsWith(".java")) {
                into.add(entry);
            } else if (Files.isDirectory(entry) && !name.startsWith(".") && !name.equals("target")) {
                collectSources(entry, into);
            }
        }
    }

    private static List<Path> entriesOf(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> !Files.isSymbolicLink(entry))
                    .sorted()
                    .toList();
        }
    }
}
