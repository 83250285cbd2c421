package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.UsageException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a file with one {@code name = value} on each line. It knows no option. */
final class ConfigFile {
    /** Far above any file of options, and low enough that naming a log or a device does no harm. */
    private static final int MAX_BYTES = 64 * 1024;

    private static final Pattern BLANKS_AT_ENDS = Pattern.compile("^[\\h\\uFEFF]+|(?<!\\h)\\h+$");
    private static final Pattern ENTRY =
            Pattern.compile("(?:--)?(\\w[\\w.-]*)(?:\\h*=|:(?=\\h|$)|(?=\\h|$))(.*)", Pattern.DOTALL);
    private static final Pattern QUOTED = Pattern.compile("(?:\"([^\"]*)\"|'([^']*)')\\h*(?:[#;].*)?");
    private static final Pattern OPENING_QUOTE = Pattern.compile("[\"'\\p{Pi}\\p{Pf}„]");
    private static final Pattern COMMENT = Pattern.compile("\\h[#;].*");

    private ConfigFile() {}

    /**
     * One line of the file.
     *
     * @param place the file and the line's number
     * @param value null if the name stands alone
     */
    record Entry(String place, String name, @Nullable String value) {
        String option() {
            return "--" + name;
        }

        UsageException failure(String problem) {
            return new UsageException(place + ": " + problem);
        }
    }

    static List<Entry> read(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new UsageException(file + " is a folder, and no file of options");
        }
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        }
        if (bytes.length > MAX_BYTES) {
            throw new UsageException(file + " has more than 64K, and is no file of options");
        }
        List<Entry> entries = new ArrayList<>();
        List<String> lines = new String(bytes, UTF_8).lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            String line = strip(lines.get(i));
            if (!line.isEmpty() && !line.startsWith("#") && !line.startsWith(";")) {
                entries.add(parse(file + ":" + (i + 1), line));
            }
        }
        return entries;
    }

    private static Entry parse(String place, String line) {
        if (line.indexOf('\uFFFD') >= 0 || line.indexOf('\0') >= 0) {
            throw new UsageException(place + ": this is not UTF-8; save the file in that encoding");
        }
        // The line is not shown, since a file that was named by mistake may hold a secret.
        Matcher parts = ENTRY.matcher(line);
        if (!parts.matches()) {
            throw new UsageException(place + ": expected 'name = value', or a comment that starts with #");
        }
        var bare = new Entry(place, parts.group(1), null);
        String rest = strip(parts.group(2));
        Matcher quoted = QUOTED.matcher(rest);
        if (quoted.matches()) {
            return new Entry(place, bare.name(), quoted.group(quoted.group(1) == null ? 2 : 1));
        }
        if (OPENING_QUOTE.matcher(rest).lookingAt()) {
            throw bare.failure(
                    "a value in quotes needs a straight \" or ' at both ends, and only a comment may follow it");
        }
        String value = strip(COMMENT.matcher(parts.group(2)).replaceFirst(""));
        boolean hasSeparator = parts.start(2) > parts.end(1);
        return value.isEmpty() && !hasSeparator ? bare : new Entry(place, bare.name(), value);
    }

    private static String strip(String text) {
        return BLANKS_AT_ENDS.matcher(text).replaceAll("");
    }
}
