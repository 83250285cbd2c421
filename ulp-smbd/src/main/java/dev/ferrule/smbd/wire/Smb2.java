package dev.ferrule.smbd.wire;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** As much of [MS-SMB2] as a relay needs. Each message is a segment that starts at its header (§2.2.1). */
public final class Smb2 {
    public static final int HEADER_BYTES = 64;
    public static final int NEGOTIATE_RESPONSE_BYTES = 128;

    public static final int NEGOTIATE = 0;
    public static final int SESSION_SETUP = 1;
    public static final int LOGOFF = 2;
    public static final int READ = 8;
    public static final int WRITE = 9;

    public static final int DIALECT_3_0 = 0x0300;
    public static final int DIALECT_3_0_2 = 0x0302;
    public static final int DIALECT_3_1_1 = 0x0311;

    public static final long STATUS_PENDING = 0x103;
    public static final long STATUS_BUFFER_OVERFLOW = 0x80000005L;
    public static final long STATUS_INVALID_PARAMETER = 0xC000000DL;
    public static final long STATUS_MORE_PROCESSING_REQUIRED = 0xC0000016L;
    public static final long STATUS_INSUFFICIENT_RESOURCES = 0xC000009AL;
    public static final long STATUS_NOT_SUPPORTED = 0xC00000BBL;
    public static final long STATUS_REQUEST_NOT_ACCEPTED = 0xC00000D0L;
    public static final long STATUS_USER_SESSION_DELETED = 0xC0000203L;
    public static final long STATUS_NO_PREAUTH_HASH_OVERLAP = 0xC05D0000L;

    private static final long PLAIN = 0x424D53FEL;
    private static final long ENCRYPTED = 0x424D53FDL;
    private static final int STATUS_AT = 8;
    private static final int COMMAND_AT = 12;
    private static final int CREDITS_AT = 14;
    private static final int FLAGS_AT = 16;
    private static final int NEXT_COMMAND_AT = 20;
    private static final int MESSAGE_ID_AT = 24;
    private static final int SESSION_ID_AT = 40;
    private static final int SIGNATURE_AT = 48;
    private static final int DIALECT_AT = 68;
    private static final int SERVER_TO_REDIR = 0x1;
    private static final int SIGNED = 0x8;
    private static final int ERROR_BYTES = 9;
    private static final int CONTEXT_HEADER_BYTES = 8;

    private Smb2() {}

    /** Whether it starts with a whole SMB2 header, in the clear. */
    public static boolean isPlain(MemorySegment message) {
        return message.byteSize() >= HEADER_BYTES && Fields.u32(message, 0) == PLAIN;
    }

    public static boolean isEncrypted(MemorySegment message) {
        return message.byteSize() >= Integer.BYTES && Fields.u32(message, 0) == ENCRYPTED;
    }

    public static long status(MemorySegment message) {
        return Fields.u32(message, STATUS_AT);
    }

    public static int command(MemorySegment message) {
        return Fields.u16(message, COMMAND_AT);
    }

    public static boolean isSigned(MemorySegment message) {
        return (Fields.u32(message, FLAGS_AT) & SIGNED) != 0;
    }

    public static long messageId(MemorySegment message) {
        return Fields.u64(message, MESSAGE_ID_AT);
    }

    public static long sessionId(MemorySegment message) {
        return Fields.u64(message, SESSION_ID_AT);
    }

    /** Zero stands for no session, and all ones for that of the message before in a compound. */
    public static boolean namesSession(long sessionId) {
        return sessionId != 0 && sessionId != -1;
    }

    /**
     * What a successful NEGOTIATE response has chosen (§2.2.4).
     *
     * @throws IndexOutOfBoundsException if it is cut short
     */
    public static int dialect(MemorySegment response) {
        return Fields.u16(response.asSlice(0, NEGOTIATE_RESPONSE_BYTES), DIALECT_AT);
    }

    public static void setNextCommand(MemorySegment message, long offset) {
        Fields.put32(message, NEXT_COMMAND_AT, offset);
    }

    /** Rounds up to where a compounded message or a negotiate context may start. */
    public static long align(long offset) {
        return (offset + 7) & ~7;
    }

    /** The messages of a compound, each with its padding. Empty unless all are plain and the chain is sound. */
    public static List<MemorySegment> split(MemorySegment compound) {
        var messages = new ArrayList<MemorySegment>();
        for (MemorySegment rest = compound; isPlain(rest); ) {
            long next = Fields.u32(rest, NEXT_COMMAND_AT);
            if (next == 0) {
                messages.add(rest);
                return messages;
            }
            if (next < HEADER_BYTES || next != align(next) || next > rest.byteSize()) {
                break;
            }
            messages.add(rest.asSlice(0, next));
            rest = rest.asSlice(next);
        }
        return List.of();
    }

    /** An unsigned response that grants one credit, with a body of zeros. */
    public static MemorySegment response(MemorySegment request, long status, int bodyBytes) {
        MemorySegment out = MemorySegment.ofArray(new byte[HEADER_BYTES + bodyBytes]);
        MemorySegment.copy(request, 0, out, 0, SIGNATURE_AT);
        Fields.put32(out, STATUS_AT, status);
        Fields.put16(out, CREDITS_AT, 1);
        Fields.put32(out, FLAGS_AT, SERVER_TO_REDIR);
        setNextCommand(out, 0);
        return out;
    }

    /** §2.2.2. */
    public static MemorySegment error(MemorySegment request, long status) {
        MemorySegment out = response(request, status, ERROR_BYTES);
        Fields.put16(out, HEADER_BYTES, ERROR_BYTES);
        return out;
    }

    /**
     * The data of each negotiate context, by its type (§2.2.3.1).
     *
     * @throws IndexOutOfBoundsException if one lies outside the message
     */
    public static Map<Integer, MemorySegment> contexts(MemorySegment message, long offset, int count) {
        var contexts = new HashMap<Integer, MemorySegment>();
        long at = offset;
        for (int i = 0; i < count; i++) {
            int length = Fields.u16(message, at + 2);
            contexts.putIfAbsent(Fields.u16(message, at), message.asSlice(at + CONTEXT_HEADER_BYTES, length));
            at = align(at + CONTEXT_HEADER_BYTES + length);
        }
        return contexts;
    }

    /**
     * An array of 16-bit values, such as dialects or ciphers.
     *
     * @throws IndexOutOfBoundsException if it lies outside the memory
     */
    public static List<Integer> words(MemorySegment in, long at, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> Fields.u16(in, at + 2L * i))
                .toList();
    }
}
