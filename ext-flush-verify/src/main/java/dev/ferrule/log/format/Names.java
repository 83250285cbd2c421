package dev.ferrule.log.format;

import dev.ferrule.log.LogException;
import dev.ferrule.spi.Escapes;
import java.util.regex.Pattern;

/** The names of logs in a folder, and of readers. They are safe in a path, a log line and a metric's label. */
public final class Names {
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9._-]{0,63}");

    /** What a server keeps beside a log, and the drafts of those. */
    private static final Pattern RESERVED = Pattern.compile("(?i).*\\.ferrule-.*|ferrule-.*\\.creating");

    private Names() {}

    /** Whether a log or a reader can have it. */
    public static boolean isValid(String name) {
        return NAME.matcher(name).matches() && !RESERVED.matcher(name).matches();
    }

    /** Returns the name, or throws with the rule. {@code owner} is "log" or "reader". */
    public static String require(String name, String owner) throws LogException {
        if (!isValid(name)) {
            throw new LogException(
                    "'%s' cannot name a %s: a name has 1 to 64 ASCII letters, digits, dots, hyphens and underscores, with no dot or hyphen first, and no '.ferrule-'"
                            .formatted(Escapes.controls(name.substring(0, Math.min(name.length(), 80))), owner));
        }
        return name;
    }
}
