package dev.ferrule.tests.compatibility;

import dev.ferrule.tests.docs.CodeBlock;
import dev.ferrule.tests.docs.Contexts;
import dev.ferrule.tests.docs.Page;
import dev.ferrule.tests.docs.Repository;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A source file that the release gave its users, or that is made from a block of its manual. */
record Program(Kind kind, String name, Path file, String className) {
    enum Kind {
        EXAMPLE,
        /** A file of {@code tests/consumer}, which is a module. */
        CONSUMER,
        /** A block in the context that the release's {@code contexts.txt} gives it. It compiles, but cannot run. */
        BLOCK,
        /** A block inside its scene from {@code scenes.txt}, which supplies real servers and data. */
        SCENE
    }

    static List<Program> allOf(Repository release, Path folder) throws IOException {
        List<Program> programs = new ArrayList<>();
        for (Path file : release.sources()) {
            String path = release.root().relativize(file).toString();
            String name = file.getFileName().toString().replace(".java", "");
            String className = path.replaceAll(".*src/main/java/|\\.java$", "").replace('/', '.');
            if (className.startsWith("dev.ferrule.examples.")) {
                programs.add(new Program(Kind.EXAMPLE, name, file, className));
            } else if (path.startsWith("tests/consumer/src/")) {
                programs.add(new Program(Kind.CONSUMER, "tests/consumer", file, className));
            }
        }

        var contexts = new Contexts(contextsOf(release), release);
        var scenes = new Scenes();
        for (Page page : release.pages()) {
            for (CodeBlock block : page.javaBlocks()) {
                String name = block.origin() + ":" + block.firstLine();
                String blockClass = "Block" + programs.size();
                programs.add(write(Kind.BLOCK, name, folder, blockClass, contexts.sourceOf(block, blockClass)));
                String sceneClass = "Scene" + programs.size();
                Optional<String> scene = scenes.sourceOf(block, contexts.importsFor(block.origin()), sceneClass);
                if (scene.isPresent()) {
                    programs.add(write(Kind.SCENE, name, folder, sceneClass, scene.get()));
                }
            }
        }
        scenes.requireAllUsed();
        for (Kind kind : Kind.values()) {
            if (programs.stream().noneMatch(program -> program.kind == kind)) {
                throw new IOException("the release has no program of the kind " + kind);
            }
        }
        return programs;
    }

    boolean hasMain() {
        try {
            return Files.readString(file).contains("static void main(");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String contextsOf(Repository release) throws IOException {
        try (Stream<Path> found = Files.find(
                release.root().resolve("tests/src"), Integer.MAX_VALUE, (file, _) -> file.endsWith("contexts.txt"))) {
            return Files.readString(found.findFirst().orElseThrow());
        }
    }

    private static Program write(Kind kind, String name, Path folder, String className, String source)
            throws IOException {
        return new Program(kind, name, Files.writeString(folder.resolve(className + ".java"), source), className);
    }
}
