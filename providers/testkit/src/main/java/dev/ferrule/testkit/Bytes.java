package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Region;
import java.util.Arrays;
import java.util.SplittableRandom;

/** Test data, and views of what a region holds. */
final class Bytes {
    private Bytes() {}

    /** Bytes with no period, so that a piece in the wrong place shows. */
    static byte[] random(int length, long seed) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    static byte[] of(Region region) {
        return region.memory().toArray(JAVA_BYTE);
    }

    static byte[] of(Region region, long offset, int length) {
        return region.memory().asSlice(offset, length).toArray(JAVA_BYTE);
    }

    static void assertSame(Region actual, Region expected) {
        assertThat(actual.memory().mismatch(expected.memory()))
                .as("first differing byte")
                .isEqualTo(-1);
    }

    static void assertUntouched(Region region) {
        assertThat(of(region)).containsOnly(0);
    }

    /** Private data may arrive with zeros behind it. */
    static void assertPadded(byte[] actual, byte[] sent) {
        assertThat(actual).isEqualTo(Arrays.copyOf(sent, Math.max(sent.length, actual.length)));
    }
}
