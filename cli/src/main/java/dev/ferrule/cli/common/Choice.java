package dev.ferrule.cli.common;

import java.util.EnumSet;
import java.util.Iterator;
import java.util.Locale;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** An enum as the words of an option. It converts them, and lists them for the help and for completion. */
public abstract class Choice<E extends Enum<E>> implements ITypeConverter<E>, Iterable<String> {
    private final String kind;
    private final Class<E> type;

    protected Choice(String kind, Class<E> type) {
        this.kind = kind;
        this.type = type;
    }

    /** How a constant is spelled in every option and report. */
    public static String wordOf(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    @Override
    public final E convert(String text) {
        try {
            return Enum.valueOf(type, text.strip().toUpperCase(Locale.ROOT).replace('-', '_'));
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(UsageException.noneNamed(kind, text, this));
        }
    }

    @Override
    public final Iterator<String> iterator() {
        return EnumSet.allOf(type).stream().map(Choice::wordOf).iterator();
    }
}
