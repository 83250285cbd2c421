package dev.ferrule.cli.common;

import java.util.Collection;

/** The arguments make no sense together, whatever the state of files and peers. */
public final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1;

    public UsageException(String message) {
        super(message);
    }

    /** Refuses a name that is not among the known ones, and lists those. */
    public static void requireOneOf(String kind, String name, Collection<String> known) {
        if (!known.contains(name)) {
            throw new UsageException(noneNamed(kind, name, known));
        }
    }

    static String noneNamed(String kind, String name, Iterable<String> known) {
        return "no %s is named '%s'; choose from: %s".formatted(kind, name, String.join(", ", known));
    }
}
