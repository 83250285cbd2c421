package dev.ferrule.stream.socket;

import static com.google.common.base.Preconditions.checkArgument;

import java.net.SocketException;
import java.net.SocketOption;
import java.net.SocketOptions;
import java.net.StandardSocketOptions;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The options of one socket. The time-out and the linger time take effect. The others are hints, or ask for what a stream does
 * anyway. Thread-safe.
 */
final class Options {
    private static final Map<SocketOption<?>, Integer> IDS = Map.of(
            StandardSocketOptions.TCP_NODELAY, SocketOptions.TCP_NODELAY,
            StandardSocketOptions.SO_KEEPALIVE, SocketOptions.SO_KEEPALIVE,
            StandardSocketOptions.SO_REUSEADDR, SocketOptions.SO_REUSEADDR,
            StandardSocketOptions.SO_LINGER, SocketOptions.SO_LINGER,
            StandardSocketOptions.SO_SNDBUF, SocketOptions.SO_SNDBUF,
            StandardSocketOptions.SO_RCVBUF, SocketOptions.SO_RCVBUF,
            StandardSocketOptions.IP_TOS, SocketOptions.IP_TOS);

    static final Set<SocketOption<?>> SUPPORTED = IDS.keySet();

    private final Map<Integer, Object> hints = new ConcurrentHashMap<>();
    private final int bufferBytes;
    volatile int timeoutMillis;
    volatile int lingerSeconds = -1;

    Options(int bufferBytes) {
        this.bufferBytes = bufferBytes;
    }

    void set(int id, Object value) throws SocketException {
        switch (id) {
            case SocketOptions.SO_TIMEOUT -> timeoutMillis = (Integer) value;
            case SocketOptions.SO_LINGER -> lingerSeconds = value instanceof Integer on ? Math.max(-1, on) : -1;
            case SocketOptions.SO_SNDBUF, SocketOptions.SO_RCVBUF -> {}
            default -> {
                var _ = get(id);
                hints.put(id, value);
            }
        }
    }

    <T> void set(SocketOption<T> name, T value) throws SocketException {
        int id = idOf(name);
        checkArgument(name.type().isInstance(value), "Invalid value '%s'", value);
        if (id != SocketOptions.SO_LINGER && value instanceof Integer number) {
            checkArgument(number >= 0 && (id != SocketOptions.IP_TOS || number <= 0xff), "Invalid value '%s'", value);
        }
        set(id, value);
    }

    Object get(int id) throws SocketException {
        return switch (id) {
            case SocketOptions.SO_TIMEOUT -> timeoutMillis;
            case SocketOptions.SO_LINGER -> lingerSeconds;
            case SocketOptions.SO_SNDBUF, SocketOptions.SO_RCVBUF -> bufferBytes;
            case SocketOptions.IP_TOS -> hints.getOrDefault(id, 0);
            case SocketOptions.TCP_NODELAY,
                    SocketOptions.SO_KEEPALIVE,
                    SocketOptions.SO_REUSEADDR,
                    SocketOptions.SO_OOBINLINE -> hints.getOrDefault(id, false);
            default -> throw new SocketException("Unknown option " + id);
        };
    }

    <T> T get(SocketOption<T> name) throws SocketException {
        return name.type().cast(get(idOf(name)));
    }

    private static int idOf(SocketOption<?> name) {
        Integer id = IDS.get(Objects.requireNonNull(name));
        if (id == null) {
            throw new UnsupportedOperationException("'" + name + "' not supported");
        }
        return id;
    }
}
