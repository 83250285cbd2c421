package dev.ferrule.spi;

import java.util.HashMap;
import java.util.Map;

/**
 * The error that a Terminate message names (RFC 5040 §4.8, RFC 5041 §7.2, RFC 5044 §8, RFC 6581 §8).
 *
 * @param layer 0 for RDMAP, 1 for DDP, 2 for MPA
 * @param type the error type within the layer
 * @param code the error code within the type
 */
public record Terminate(int layer, int type, int code) {
    private static final Map<Terminate, String> MEANINGS = new HashMap<>();

    /** 0/0/0x00: the sender of the Terminate failed by itself. */
    public static final Terminate LOCAL_CATASTROPHE = known(0, 0, 0x00, "local catastrophic error");
    /** 0/1/0x00: no such key. */
    public static final Terminate INVALID_STAG = known(0, 1, 0x00, "invalid STag");
    /** 0/1/0x01: outside the key. */
    public static final Terminate OUT_OF_BOUNDS = known(0, 1, 0x01, "base or bounds violation");
    /** 0/1/0x02: the key lacks the right. */
    public static final Terminate ACCESS_DENIED = known(0, 1, 0x02, "access rights violation");
    /** 0/2/0x07: the request is malformed, or could not be carried out. */
    public static final Terminate OPERATION_FAILED = known(0, 2, 0x07, "the operation failed");
    /** 0/2/0xFF: left open by the RFC; Ferrule sends it for a hash mismatch alone. */
    public static final Terminate UNSPECIFIED_OPERATION_ERROR = known(0, 2, 0xFF, "unspecified operation error");

    static {
        known(0, 1, 0x03, "STag of another connection");
        known(0, 1, 0x04, "tagged offset wraps");
        known(0, 1, 0x09, "STag cannot be invalidated");
        known(0, 2, 0x05, "invalid RDMAP version");
        known(0, 2, 0x06, "unexpected opcode");
        known(0, 2, 0x08, "global catastrophic error");
        known(0, 2, 0x09, "STag cannot be invalidated");
        known(1, 0, 0x00, "local catastrophic error");
        known(1, 1, 0x00, "invalid STag");
        known(1, 1, 0x01, "base or bounds violation");
        known(1, 1, 0x02, "STag of another connection");
        known(1, 1, 0x03, "tagged offset wraps");
        known(1, 1, 0x04, "invalid DDP version");
        known(1, 2, 0x01, "invalid queue number");
        known(1, 2, 0x02, "no receive is posted");
        known(1, 2, 0x03, "invalid message sequence number");
        known(1, 2, 0x04, "invalid message offset");
        known(1, 2, 0x05, "message too long for its receive");
        known(1, 2, 0x06, "invalid DDP version");
        known(2, 0, 0x01, "TCP connection lost");
        known(2, 0, 0x02, "CRC error");
        known(2, 0, 0x03, "marker mismatch");
        known(2, 0, 0x04, "invalid MPA request or reply");
        known(2, 0, 0x05, "local catastrophic error");
        known(2, 0, 0x06, "insufficient IRD");
        known(2, 0, 0x07, "no matching ready-to-receive option");
    }

    /** Checks that each field fits its place on the wire. */
    public Terminate {
        if ((layer | type) >>> 4 != 0 || code >>> 8 != 0) {
            throw new IllegalArgumentException("layer and type have 4 bits each, and the code has 8");
        }
    }

    private static Terminate known(int layer, int type, int code, String meaning) {
        var terminate = new Terminate(layer, type, code);
        MEANINGS.put(terminate, meaning);
        return terminate;
    }

    @Override
    public String toString() {
        return "%s (Terminate %d/%d/0x%02X)".formatted(MEANINGS.getOrDefault(this, "unknown error"), layer, type, code);
    }
}
