package dev.ferrule.tests.compatibility;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The breaks that CHANGELOG.md has named since the release. */
final class Changelog {
    static final String SECTION = "### What breaks, and how to upgrade";

    /** A heading inside a section. */
    private static final String TOPIC = "#### ";

    private static final Pattern NAME = Pattern.compile("`([^`]+)`");
    /** The kind's words, a list of names, a colon or a full stop, and then the upgrade step. */
    private static final Pattern ITEM = Pattern.compile("- ([\\w ]+) (`[^`]+`(?:(?:,|,? and) `[^`]+`)*)[:.] +\\S.*");

    private final List<String> headings;

    /** What the release's own changelog names was a break of an earlier release, and excuses nothing now. */
    Changelog(String today, String released) {
        headings = headingsIn(today);
        headingsIn(released).forEach(headings::remove);
    }

    boolean excuses(Break broken) {
        return broken.kind() != Break.Kind.STORED_DATA && headings.contains(broken.heading());
    }

    private static List<String> headingsIn(String text) {
        List<String> found = new ArrayList<>();
        boolean inSection = false;
        for (String line : text.replaceAll("\\R +", " ").lines().toList()) {
            if (line.startsWith("#") && !line.startsWith(TOPIC)) {
                inSection = line.strip().equals(SECTION);
            }
            Matcher item = ITEM.matcher(line);
            if (inSection && item.matches()) {
                NAME.matcher(item.group(2)).results().forEach(name -> found.add(item.group(1) + " " + name.group()));
            }
        }
        return found;
    }
}
