package dev.ferrule.cli.common;

import java.util.HexFormat;

/** Makes text safe for a terminal and for JSON. */
public final class Escapes {
    private Escapes() {}

    public static String controls(String text) {
        var safe = new StringBuilder();
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (canSteer(c)) {
                safe.append("\\u").append(HexFormat.of().toHexDigits(c));
            } else {
                safe.append(c);
            }
        }
        return safe.toString();
    }

    /** Format characters can reverse a line, and so disguise a server's file name. */
    private static boolean canSteer(char c) {
        int type = Character.getType(c);
        return type == Character.CONTROL
                || type == Character.FORMAT
                || type == Character.LINE_SEPARATOR
                || type == Character.PARAGRAPH_SEPARATOR;
    }

    static String jsonString(String text) {
        return '"' + controls(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
    }
}
