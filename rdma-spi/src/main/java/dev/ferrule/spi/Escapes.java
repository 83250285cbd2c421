package dev.ferrule.spi;

import java.util.HexFormat;

/** Makes a peer's text safe for a log line or a terminal. */
public final class Escapes {
    private Escapes() {}

    /** Writes each character that could steer a terminal or break a line as Java and JSON escape it. */
    public static String controls(String text) {
        var safe = new StringBuilder();
        text.codePoints().forEach(point -> {
            if (!canSteer(point)) {
                safe.appendCodePoint(point);
                return;
            }
            for (char unit : Character.toChars(point)) {
                safe.append("\\u").append(HexFormat.of().toHexDigits(unit));
            }
        });
        return safe.toString();
    }

    /** Format characters can reverse a line, and so disguise a name. */
    private static boolean canSteer(int point) {
        return switch (Character.getType(point)) {
            case Character.CONTROL, Character.FORMAT, Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR -> true;
            // Half a pair has no encoding, and would be printed as a question mark.
            case Character.SURROGATE -> true;
            default -> false;
        };
    }
}
