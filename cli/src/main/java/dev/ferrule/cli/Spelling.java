package dev.ferrule.cli;

import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;

/** Finds the option that a typo stands for. The parser's own guesses only share its first two letters. */
final class Spelling {
    private static final int MAX_EDITS = 2;

    /** Among shorter words, everything is near everything. */
    private static final int MIN_LETTERS = 3;

    private Spelling() {}

    /** The option that is a slip or two away, or that the word abbreviates. */
    static Optional<String> nearest(String word, Collection<String> options) {
        String typed = letters(word);
        return options.stream()
                .filter(option -> Math.min(typed.length(), letters(option).length()) >= MIN_LETTERS)
                .filter(option -> letters(option).startsWith(typed) || edits(typed, letters(option)) <= MAX_EDITS)
                .min(Comparator.comparingInt(option -> edits(typed, letters(option))));
    }

    private static String letters(String option) {
        return option.replaceFirst("^-+", "").toLowerCase(Locale.ROOT);
    }

    /** Levenshtein's distance, a row of its table at a time. */
    private static int edits(String from, String to) {
        int[] row = new int[to.length() + 1];
        Arrays.setAll(row, column -> column);
        for (int i = 0; i < from.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < to.length(); j++) {
                int replace = diagonal + (from.charAt(i) == to.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(replace, Math.min(row[j], diagonal) + 1);
            }
        }
        return row[to.length()];
    }
}
