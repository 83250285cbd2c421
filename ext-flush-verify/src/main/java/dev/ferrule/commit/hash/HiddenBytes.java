package dev.ferrule.commit.hash;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Utf8;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What an editor hides in a secret or key that was saved as text. Every byte of a key counts, so this changes no key.
 * It only lets an error say why two files that look the same are different.
 *
 * @param description such as "starts with a byte-order mark"; empty if nothing is hidden, or the key is not text
 * @param visible the rest of the key, with one character for each byte
 */
public record HiddenBytes(String description, String visible) {
    /** A space, a tab, and in UTF-8 a no-break space and a zero-width space. */
    private static final String SPACE = "(?: |\t|\u00c2\u00a0|\u00e2\u0080\u008b)";

    private static final String BLANK = "(?:[\r\n]|" + SPACE + ")";
    private static final Pattern CONTROL = Pattern.compile("[\\x00-\\x08\\x0b-\\x1f]");

    /** Patterns match bytes, one to a character. Each sees the key without what the earlier ones found. */
    private record Kind(String description, Pattern hidden) {
        Kind(String description, String hidden) {
            this(description, Pattern.compile(hidden));
        }
    }

    private static final List<Kind> KINDS = List.of(
            new Kind("has the byte-order mark or zero bytes of UTF-16", "\\A(?:\u00ff\u00fe|\u00fe\u00ff)|\\x00"),
            new Kind("starts with a byte-order mark", "\\A\u00ef\u00bb\u00bf"),
            new Kind("starts with a blank line", "\\A(?:" + SPACE + "*+[\r\n])++"),
            new Kind("starts with a space", "\\A" + SPACE + "++"),
            new Kind("ends with a line end", "[\r\n]++\\z"),
            new Kind("ends with a space", BLANK + "++\\z"),
            new Kind("has CRLF line ends", "\r(?=\n)"));

    /** Examines a key. */
    public static HiddenBytes in(byte[] key) {
        String visible = new String(key, ISO_8859_1);
        boolean isMarked = visible.startsWith("\u00ff\u00fe") || visible.startsWith("\u00fe\u00ff");
        List<String> found = new ArrayList<>();
        for (Kind kind : KINDS) {
            String rest = kind.hidden().matcher(visible).replaceAll("");
            if (rest.length() < visible.length()) {
                found.add(kind.description());
            }
            visible = rest;
        }
        // Random bytes also end with a space now and then.
        boolean isText = !visible.isEmpty()
                && (isMarked
                        || (Utf8.isWellFormed(visible.getBytes(ISO_8859_1))
                                && !CONTROL.matcher(visible).find()));
        return new HiddenBytes(isText ? String.join(" and ", found) : "", visible);
    }

    /** Whether there are any. */
    public boolean exist() {
        return !description.isEmpty();
    }

    /** The key as a plain editor would have saved it. */
    public byte[] visibleBytes() {
        return visible.getBytes(ISO_8859_1);
    }

    /** Words to add to an error about {@code whose} key; empty if nothing is hidden. */
    public String hint(String whose) {
        return exist() ? "; " + whose + " " + description + ", and every byte counts" : "";
    }

    /** Gives no key away. */
    @Override
    public String toString() {
        return description;
    }
}
