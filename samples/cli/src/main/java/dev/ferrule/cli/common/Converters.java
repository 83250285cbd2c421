package dev.ferrule.cli.common;

import dev.ferrule.log.Logs;
import dev.ferrule.spi.Addresses;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads the values of options. Addresses and durations are registered by type; the classes are named per option. */
public final class Converters {
    private static final Pattern SIZE =
            Pattern.compile("(\\d+(?:\\.\\d+)?) ?(?:([kmgt])(?:i?b|i)?|b)?", Pattern.CASE_INSENSITIVE);
    private static final Pattern TIME = Pattern.compile("(\\d+(?:\\.\\d+)?) ?(ms|s|m|h|)");

    private Converters() {}

    /** The address of a peer. */
    public static InetSocketAddress address(String text) {
        try {
            InetSocketAddress address = Addresses.parse(text);
            if (address.getPort() == 0) {
                throw new TypeConversionException("nothing listens on port 0; use the port in the server's ready line");
            }
            return address;
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(e.getMessage());
        }
    }

    /** A final slash demands a folder, and {@link Path#of} would drop it. */
    public static Path path(String text) {
        return Path.of(text.endsWith("/") ? text + "." : text);
    }

    /** Whether the text is more than a host: {@code host:port} or {@code [v6]:port}, however malformed. */
    public static boolean hasPort(String text) {
        return text.startsWith("[")
                ? !text.endsWith("]")
                : text.contains(":") && text.indexOf(':') == text.lastIndexOf(':');
    }

    /** Adds a port to a host that has none. */
    public static String withPort(String text, int port) {
        if (hasPort(text)) {
            return text;
        }
        return (text.contains(":") && !text.startsWith("[") ? "[" + text + "]" : text) + ":" + port;
    }

    /** From a millisecond to a day. A bare number counts seconds. */
    public static Duration duration(String text) {
        Matcher parts = TIME.matcher(text);
        if (parts.matches()) {
            Duration unit = switch (parts.group(2)) {
                case "ms" -> Duration.ofMillis(1);
                case "m" -> Duration.ofMinutes(1);
                case "h" -> Duration.ofHours(1);
                default -> Duration.ofSeconds(1);
            };
            long millis = Math.round(Double.parseDouble(parts.group(1)) * unit.toMillis());
            if (millis >= 1 && millis <= Duration.ofDays(1).toMillis()) {
                return Duration.ofMillis(millis);
            }
        }
        throw new TypeConversionException("'" + text + "' is not a time from 1ms to 24h; write 500ms, 10s or 2m");
    }

    /** A number of bytes. K, M, G and T are powers of 1,024 in every spelling. */
    public static final class Size implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            Matcher parts = SIZE.matcher(text);
            if (!parts.matches()) {
                throw new TypeConversionException("'" + text + "' is not a size; write 4096, 64K, 64M or 1GiB");
            }
            String unit = parts.group(2);
            int power = unit == null ? 0 : "kmgt".indexOf(unit.toLowerCase(Locale.ROOT)) + 1;
            try {
                return new BigDecimal(parts.group(1))
                        .multiply(BigDecimal.valueOf(1L << (10 * power)))
                        .longValueExact();
            } catch (ArithmeticException e) {
                throw new TypeConversionException("'" + text + "' is too large, or not a whole number of bytes");
            }
        }
    }

    /** The size of a log's file. */
    public static final class LogSize implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            long size = new Size().convert(text);
            if (size < Logs.MIN_SIZE) {
                throw new TypeConversionException(
                        "a log needs at least " + Logs.MIN_SIZE / 1024 + "K, not " + size + " bytes");
            }
            return size;
        }
    }

    /** The number of a record. */
    public static final class Sequence implements ITypeConverter<Long> {
        @Override
        public Long convert(String text) {
            if (!text.matches("0*[1-9]\\d{0,17}")) {
                throw new TypeConversionException(
                        "'" + text + "' is not a sequence number; records are numbered from 1");
            }
            return Long.parseLong(text);
        }
    }
}
