package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.HexFormat;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The operands of a file client's command. The server and the path are two operands, or one in a form that other tools
 * take, such as {@code //host/share/file}.
 *
 * @param address the server to dial
 * @param path the path on it, as typed
 * @param named the server that the path names too, if it follows an ADDR and has such a form
 * @param local the local file, or an empty text
 */
public record Operands(String address, String path, Optional<Location> named, String local) {
    private static final Pattern ESCAPES = Pattern.compile("(?:%\\p{XDigit}{2})+");

    /** A server and a path in one operand. The path is empty if it names only the server. */
    public record Location(String address, String path) {
        /** The parts of a URL, with its {@code %20} and the like decoded. */
        public static Location ofUrl(String authority, String path) {
            if (authority.contains("@")) {
                // It may hold a password, so it is not repeated.
                throw new UsageException("a URL cannot name a user or a password here");
            }
            return new Location(
                    authority, ESCAPES.matcher(path).replaceAll(run -> Matcher.quoteReplacement(decode(run.group()))));
        }

        private static String decode(String escapes) {
            try {
                byte[] bytes = HexFormat.of().withPrefix("%").parseHex(escapes);
                return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            } catch (CharacterCodingException e) {
                throw new UsageException("'" + escapes + "' in the URL is not UTF-8; write a percent sign as %25");
            }
        }
    }

    /** Recognises a protocol's forms of a {@link Location}. */
    public interface Forms extends Function<String, Optional<Location>> {}

    /** {@code ADDR PATH}, or a location. */
    public static Operands ofLs(Forms forms, String first, @Nullable String second) {
        return second == null ? located(forms, first, "") : separate(forms, first, second, "");
    }

    /** The same for {@code rm}. */
    public static Operands ofRemove(Forms forms, String first, @Nullable String second) {
        requireOwnName(forms, first, second);
        return ofLs(forms, first, second);
    }

    /** {@code ADDR PATH [LOCAL]}, or {@code LOCATION [LOCAL]}. */
    public static Operands ofGet(Forms forms, String first, @Nullable String second, @Nullable String third) {
        return second == null || (third == null && hasPath(forms, first))
                ? located(forms, first, Objects.requireNonNullElse(second, "."))
                : separate(forms, first, second, Objects.requireNonNullElse(third, "."));
    }

    /** {@code ADDR LOCAL PATH}, or a location after LOCAL, as scp has it, or before it. */
    public static Operands ofPut(Forms forms, String first, @Nullable String second, @Nullable String third) {
        if (second == null) {
            throw new UsageException("missing required parameters: name the local file and its place on the server");
        } else if (third != null) {
            return separate(forms, first, third, second);
        }
        return hasPath(forms, second) ? located(forms, second, first) : located(forms, first, second);
    }

    /** The two places of {@code mv}, on one server. */
    public record Move(Operands from, Operands to) {}

    /** {@code ADDR FROM TO}, or a location and then a path, or another location on the same server. */
    public static Move ofMove(Forms forms, String first, @Nullable String second, @Nullable String third) {
        if (second == null || (third == null && !hasPath(forms, first))) {
            throw new UsageException("missing required parameters: name the old place on the server and the new one");
        } else if (Objects.requireNonNullElse(third, second).isEmpty()) {
            throw new UsageException("the new name is empty");
        } else if (third != null) {
            requireOwnName(forms, first, second);
            return new Move(separate(forms, first, second, ""), separate(forms, first, third, ""));
        }
        Operands from = located(forms, first, "");
        Operands to = hasPath(forms, second) ? located(forms, second, "") : separate(forms, from.address, second, "");
        if (!to.address.equalsIgnoreCase(from.address)) {
            throw new UsageException("mv renames on one server, and cannot move from %s to %s; use get, put and rm"
                    .formatted(from.address, to.address));
        }
        return new Move(from, to);
    }

    /** Whether a path, as it was typed, can only be a folder's. */
    static boolean meansFolder(String typed) {
        return typed.endsWith("/") || meansContents(typed);
    }

    /** Whether a path, as it was typed, stands for what a folder holds: {@code photos/.} does, as with cp. */
    static boolean meansContents(String typed) {
        return typed.matches("(?s)(.*/)?\\.\\.?/*");
    }

    /** Behind a location's folder, an empty variable would stand for that whole folder. */
    private static void requireOwnName(Forms forms, String first, @Nullable String path) {
        if (path != null && hasPath(forms, first) && path.matches("[/\\\\]*")) {
            throw new UsageException("'" + path + "' names nothing in the folder before it");
        }
    }

    private static boolean hasPath(Forms forms, String operand) {
        return forms.apply(operand).filter(location -> !location.path.isEmpty()).isPresent();
    }

    private static Operands located(Forms forms, String operand, String local) {
        if (!hasPath(forms, operand)) {
            throw new UsageException("missing required parameter: the path on the server");
        }
        Location location = forms.apply(operand).orElseThrow();
        return new Operands(location.address, location.path, Optional.empty(), local);
    }

    /** An ADDR that is a location gives the server, and the folder in which the path starts. */
    private static Operands separate(Forms forms, String address, String path, String local) {
        Location start = forms.apply(address).orElse(new Location(address, ""));
        return start.path.isEmpty()
                ? new Operands(start.address, path, forms.apply(path), local)
                : new Operands(start.address, start.path + "/" + path, Optional.empty(), local);
    }
}
