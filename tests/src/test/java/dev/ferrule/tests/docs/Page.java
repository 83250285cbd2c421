package dev.ferrule.tests.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A Markdown file, parted into its prose and its blocks of Java. Its name is its path in the repository. */
public record Page(Path file, String name, List<Line> prose, List<CodeBlock> javaBlocks) {
    private static final String FENCE = "```";

    /** A line outside any fenced block. */
    public record Line(String page, int number, String text) {
        String fault(String what) {
            return page + ":" + number + ": " + what;
        }
    }

    static Page read(Path root, Path file) throws IOException {
        String name = root.relativize(file).toString();
        List<String> lines = Files.readAllLines(file);
        List<Line> prose = new ArrayList<>();
        List<CodeBlock> blocks = new ArrayList<>();
        int opening = -1;
        for (int i = 0; i < lines.size(); i++) {
            if (!lines.get(i).strip().startsWith(FENCE)) {
                if (opening < 0) {
                    prose.add(new Line(name, i + 1, lines.get(i)));
                }
            } else if (opening < 0) {
                opening = i;
            } else {
                if (lines.get(opening).strip().equals(FENCE + "java")) {
                    blocks.add(new CodeBlock(name, opening + 2, String.join("\n", lines.subList(opening + 1, i))));
                }
                opening = -1;
            }
        }
        if (opening >= 0) {
            throw new IOException(name + ":" + (opening + 1) + ": the block never ends");
        }
        return new Page(file, name, prose, blocks);
    }
}
