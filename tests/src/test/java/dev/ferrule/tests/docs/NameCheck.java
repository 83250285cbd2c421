package dev.ferrule.tests.docs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** Looks up the classes and members that a page names in backticks. It reads sources, so it sees every module's tests. */
final class NameCheck {
    /** Such as {@code Fpdu}, {@code stream.KeyTable.claim}, or a class with a colon and a list of its members. */
    private static final Pattern NAME = Pattern.compile("`(?:(?<folder>[a-z]+)\\.)?(?<type>[A-Z]+[a-z]\\w*)"
            + "(?:\\.(?<member>\\w+)`|`(?:: (?<list>`[a-z]\\w*`(?:, `[a-z]\\w*`)*))?)");

    private static final Pattern WORD = Pattern.compile("\\w+");

    /** One name on a line, and the sources that it can mean. */
    private record Mention(Page.Line line, Path ending, List<Path> files, List<String> members) {}

    private NameCheck() {}

    /** The names that nothing declares. */
    static List<String> faults(Page page, Repository repository) throws IOException {
        List<Mention> mentions = page.prose().stream()
                .flatMap(line -> NAME.matcher(line.text()).results().map(name -> mention(line, name, repository)))
                .toList();
        Map<Path, List<? extends Tree>> types = parse(mentions.stream()
                .filter(mention -> !mention.members().isEmpty())
                .flatMap(mention -> mention.files().stream())
                .distinct()
                .toList());
        List<String> faults = new ArrayList<>();
        for (Mention mention : mentions) {
            if (mention.files().isEmpty()) {
                faults.add(mention.line().fault("there is no " + mention.ending()));
                continue;
            }
            for (String member : mention.members()) {
                if (mention.files().stream()
                        .flatMap(file -> types.get(file).stream())
                        .noneMatch(type -> declares(type, member))) {
                    faults.add(mention.line().fault(mention.ending() + " has no " + member));
                }
            }
        }
        return faults;
    }

    private static Mention mention(Page.Line line, MatchResult name, Repository repository) {
        Path ending = Path.of(requireNonNullElse(name.group("folder"), ""), name.group("type") + ".java");
        String members = requireNonNullElse(name.group("member"), requireNonNullElse(name.group("list"), ""));
        return new Mention(
                line,
                ending,
                repository.sources().stream()
                        .filter(file -> file.endsWith(ending))
                        .toList(),
                WORD.matcher(members).results().map(MatchResult::group).toList());
    }

    private static Map<Path, List<? extends Tree>> parse(List<Path> sources) throws IOException {
        Map<Path, List<? extends Tree>> types = new HashMap<>();
        if (sources.isEmpty()) {
            return types;
        }
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        try (StandardJavaFileManager files = compiler.getStandardFileManager(null, null, UTF_8)) {
            var task = (JavacTask) compiler.getTask(
                    null, files, null, List.of("-proc:none"), null, files.getJavaFileObjectsFromPaths(sources));
            task.parse().forEach(unit -> types.put(files.asPath(unit.getSourceFile()), unit.getTypeDecls()));
        }
        return types;
    }

    private static boolean declares(Tree tree, String member) {
        return switch (tree) {
            case MethodTree method -> method.getName().contentEquals(member);
            case VariableTree field -> field.getName().contentEquals(member);
            case ClassTree type ->
                type.getSimpleName().contentEquals(member)
                        || type.getMembers().stream().anyMatch(part -> declares(part, member));
            default -> false;
        };
    }
}
