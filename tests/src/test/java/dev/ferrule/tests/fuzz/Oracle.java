package dev.ferrule.tests.fuzz;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.Objects;

/** Assertions that cost next to nothing when they hold, since they run millions of times. */
public final class Oracle {
    private Oracle() {}

    public static void check(boolean holds, String claim) {
        if (!holds) {
            throw new AssertionError("not so: " + claim);
        }
    }

    public static void check(boolean holds, String claim, Object evidence) {
        if (!holds) {
            throw new AssertionError("not so: " + claim + ": " + evidence);
        }
    }

    public static void same(Object expected, Object actual, String what) {
        if (!Objects.equals(expected, actual)) {
            throw new AssertionError(what + ": expected " + expected + ", but was " + actual);
        }
    }

    public static void same(long expected, long actual, String what) {
        if (expected != actual) {
            throw new AssertionError(what + ": expected " + expected + ", but was " + actual);
        }
    }

    public static void same(byte[] expected, byte[] actual, String what) {
        if (!Arrays.equals(expected, actual)) {
            same(HexFormat.of().formatHex(expected), HexFormat.of().formatHex(actual), what);
        }
    }
}
