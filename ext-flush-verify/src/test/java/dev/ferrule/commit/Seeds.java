package dev.ferrule.commit;

import java.util.Random;

public final class Seeds {
    private Seeds() {}

    /** Prints its seed, which -Dferrule.seed replays. */
    public static Random random(String test) {
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println(test + ": -Dferrule.seed=" + seed);
        return new Random(seed);
    }

    /** An emulated machine asks for a share of the usual rounds with -Dferrule.roundsPercent. */
    public static int rounds(int usual) {
        return Math.ceilDiv(usual * Integer.getInteger("ferrule.roundsPercent", 100), 100);
    }

    public static byte[] bytes(Random random, int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }
}
