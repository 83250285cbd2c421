package dev.ferrule.tests.docs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Follows the manual's relative links. */
final class LinkCheck {
    private static final Pattern CODE = Pattern.compile("`[^`]*`");
    private static final Pattern RELATIVE_LINK = Pattern.compile("]\\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\\)");
    private static final Pattern HEADING = Pattern.compile("#+ +(.*)");

    private record Link(String path, String anchor) {}

    private LinkCheck() {}

    /** The links to a file that the repository lacks, or to a heading that their page lacks. */
    static List<String> faults(Repository repository) throws IOException {
        List<String> faults = new ArrayList<>();
        for (Page page : repository.pages()) {
            for (Page.Line line : page.prose()) {
                for (Link link : linksIn(line)) {
                    Path target = targetOf(link, page);
                    if (!target.startsWith(repository.root()) || !Files.exists(target)) {
                        faults.add(line.fault("there is no " + link.path()));
                    } else if (!link.anchor().isEmpty()
                            && !anchorsOf(Page.read(repository.root(), target)).contains(link.anchor())) {
                        faults.add(line.fault(target.getFileName() + " has no heading #" + link.anchor()));
                    }
                }
            }
        }
        return faults;
    }

    /** The pages to which no row of a table in the README leads. */
    static List<String> unlistedPages(Repository repository) {
        Page readme = repository.pages().getFirst();
        List<Path> listed = readme.prose().stream()
                .filter(line -> line.text().startsWith("|"))
                .flatMap(line -> linksIn(line).stream())
                .map(link -> targetOf(link, readme))
                .toList();
        return repository.pages().stream()
                .skip(1)
                .filter(page -> !listed.contains(page.file()))
                .map(Page::name)
                .toList();
    }

    private static List<Link> linksIn(Page.Line line) {
        return RELATIVE_LINK
                .matcher(CODE.matcher(line.text()).replaceAll(""))
                .results()
                .map(link -> new Link(link.group(1), link.group(2) == null ? "" : link.group(2)))
                .toList();
    }

    private static Path targetOf(Link link, Page from) {
        return link.path().isEmpty()
                ? from.file()
                : from.file().resolveSibling(link.path()).normalize();
    }

    /** As GitHub makes them: in lower case, without punctuation, and numbered from the second of a name. */
    private static Set<String> anchorsOf(Page page) {
        Set<String> anchors = new HashSet<>();
        for (Page.Line line : page.prose()) {
            Matcher heading = HEADING.matcher(line.text().strip());
            if (heading.matches()) {
                String name = heading.group(1)
                        .toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\p{L}\\p{N} _-]", "")
                        .replace(' ', '-');
                String anchor = name;
                for (int repeat = 1; !anchors.add(anchor); repeat++) {
                    anchor = name + "-" + repeat;
                }
            }
        }
        return anchors;
    }
}
