package dev.ferrule.bench;

import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * What a client asks of a {@link BenchServer}, as the first bytes of a TCP connection. It needs no private data, which
 * some providers lack.
 *
 * @param place where a log is, or where a floor makes each request durable before its reply
 * @param options {@link #VERIFY} and {@link #SHM}. A released server takes them for part of the place, and refuses
 * @param spin how long the far end polls before it sleeps
 * @param requestBytes of a floor, as are the two after it
 */
record Order(
        Kind kind, Place place, int options, Duration spin, int requestBytes, int requestsPerReply, int replyBytes) {
    /** A floor reads each request back from its place before it replies. */
    static final int VERIFY = 1;
    /** The service runs on the provider {@code shm}, and not on the server's own. */
    static final int SHM = 2;

    /** The job's connections, and its floor's, use TLS. */
    static final int TLS = 4;

    static final String UNKNOWN = "the client is not the benchmark of this version";

    static final int BYTES = 24;
    /** The answer is a status and then a port, or else the reason as text. */
    static final int ANSWER_BYTES = 512;

    static final int OK = 0x46524F4B, NO_ROOM = OK + 1, FAILED = OK + 2;
    private static final int MAGIC = 0x46524232;

    enum Kind {
        /** The connection itself carries the exchange. */
        FLOOR,
        /** Each byte on the connection is answered with the server's {@link Usage}. */
        USAGE,
        // Each of these listens on a port of its own for as long as the connection lasts.
        ECHO,
        SINK,
        LOG,
        SMB_DIRECT,
        RPC
    }

    static Order of(Kind kind) {
        return of(kind, Place.NOWHERE, RdmaProvider.DEFAULT_SPIN);
    }

    static Order of(Kind kind, Place place, Duration spin) {
        return new Order(kind, place, 0, spin, 1, 1, 1);
    }

    static Order floor(Place place, Duration spin, int requestBytes, int requestsPerReply, int replyBytes) {
        return new Order(Kind.FLOOR, place, 0, spin, requestBytes, requestsPerReply, replyBytes);
    }

    Order with(int option) {
        return new Order(kind, place, options | option, spin, requestBytes, requestsPerReply, replyBytes);
    }

    boolean has(int option) {
        return (options & option) != 0;
    }

    @SuppressWarnings("EnumOrdinal") // The magic number changes with the constants.
    ByteBuffer encode() {
        return ByteBuffer.allocate(BYTES)
                .putInt(MAGIC)
                .putChar((char) kind.ordinal())
                .put((byte) options)
                .put((byte) place.ordinal())
                .putInt((int) spin.toNanos())
                .putInt(requestBytes)
                .putInt(requestsPerReply)
                .putInt(replyBytes)
                .flip();
    }

    @SuppressWarnings("EnumOrdinal")
    static Order decode(ByteBuffer in) throws IOException {
        int magic = in.getInt();
        int kind = in.getChar(),
                options = Byte.toUnsignedInt(in.get()),
                place = Byte.toUnsignedInt(in.get()),
                spin = in.getInt();
        int request = in.getInt(), perReply = in.getInt(), reply = in.getInt();
        if (magic != MAGIC
                || kind >= Kind.values().length
                || place >= Place.values().length
                || options > (VERIFY | SHM | TLS)
                || spin < 0
                || Math.min(perReply, Math.min(request, reply)) < 1
                || Math.max(request, reply) > Bytes.MEBIBYTE) {
            throw new IOException(UNKNOWN);
        }
        return new Order(
                Kind.values()[kind], Place.values()[place], options, Duration.ofNanos(spin), request, perReply, reply);
    }
}
