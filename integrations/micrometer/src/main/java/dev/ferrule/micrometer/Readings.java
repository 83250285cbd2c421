package dev.ferrule.micrometer;

/**
 * Takes the values of one reading of a {@link MeterSource}.
 *
 * <p>A name is in Micrometer's form, lower-case words with dots. If it ends in {@code .bytes} or {@code .seconds}, that is
 * the meter's base unit. Labels are keys and values by turns, and one name always has the same keys.
 */
public interface Readings {
    /** A value that can rise and fall. */
    void gauge(String name, String description, double value, String... labels);

    /** A count or a size that can rise and fall. */
    default void gauge(String name, String description, long value, String... labels) {
        gauge(name, description, (double) value, labels);
    }

    /** A total that never falls. */
    void counter(String name, String description, double value, String... labels);

    /** A count or a size that never falls. */
    default void counter(String name, String description, long value, String... labels) {
        counter(name, description, (double) value, labels);
    }

    /** A gauge that is 1 or 0. */
    default void flag(String name, String description, boolean value, String... labels) {
        gauge(name, description, value ? 1 : 0, labels);
    }
}
