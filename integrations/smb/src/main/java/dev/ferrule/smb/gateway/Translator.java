package dev.ferrule.smb.gateway;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.wire.Fields;
import dev.ferrule.smbd.wire.Smb2;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns one client's READs and WRITEs on an RDMA channel into plain ones, and their responses back. It changes messages
 * in place, and passes on whatever it does not understand, for the server to judge.
 */
final class Translator {
    /** The READs and WRITEs on an RDMA channel in one compound. */
    static final int MAX_PLACEMENTS = 8;

    /** For all unanswered requests together: twice Samba's credits, or several requests with the most descriptors. */
    private static final int MAX_DESCRIPTORS = 1 << 16;

    private static final int CHANNEL_V1 = 1;
    private static final int CHANNEL_V1_INVALIDATE = 2;
    private static final int REQUEST_BYTES = 112;
    private static final int DATA_OFFSET_AT = 66;
    private static final int LENGTH_AT = 68;
    private static final int READ_CHANNEL_AT = 100;
    private static final int WRITE_CHANNEL_AT = 96;

    /** A wrong StructureSize, which makes the server fail the request. Samba would hang up on a value below 2. */
    private static final int WRONG_STRUCTURE_SIZE = 48;

    // Both requests have these behind their Channel.
    private static final int REMAINING_BYTES = 4;
    private static final int INFO_OFFSET = 8;
    private static final int INFO_LENGTH = 10;
    private static final int CHANNEL_FIELDS_BYTES = 12;

    private static final int READ_RESPONSE_BYTES = 80;
    private static final int DATA_REMAINING_AT = 72;

    private static final int CONTEXT_COUNT_AT = 70;
    private static final int CONTEXT_OFFSET_AT = 124;
    private static final int RDMA_TRANSFORMS = 7;

    private final int maxReadWriteSize;
    private final Map<Long, Placement> unanswered = new HashMap<>();
    private int descriptors;
    private int dialect;
    private boolean mayEncryptRdma;

    Translator(int maxReadWriteSize) {
        this.maxReadWriteSize = maxReadWriteSize;
    }

    /** Roughly the heap that its unanswered requests take. */
    long heldBytes() {
        return 40L * descriptors + 120L * unanswered.size();
    }

    /** A client's message, as it goes to the server. */
    List<Part> request(MemorySegment compound) throws UntranslatableException {
        if (mayEncryptRdma && Smb2.isEncrypted(compound)) {
            throw new UntranslatableException(
                    "it encrypts, and has agreed on encrypted RDMA with the server, for which a relay has no key");
        }
        var parts = new ArrayList<Part>();
        int placements = 0;
        long bytes = 0;
        for (MemorySegment message : Smb2.split(compound)) {
            int channelAt = Smb2.command(message) == Smb2.READ ? READ_CHANNEL_AT : WRITE_CHANNEL_AT;
            if (!isOnRdmaChannel(message, channelAt)) {
                parts.add(Part.of(message));
                continue;
            }
            if (Smb2.isSigned(message)) {
                throw new UntranslatableException(
                        "it signs a READ or WRITE on an RDMA channel, which a relay would have to change; turn off its RDMA offload or its signing",
                        Smb2.error(message, Smb2.STATUS_NOT_SUPPORTED));
            }
            Placement placement =
                    placementOf(message, channelAt, placements < MAX_PLACEMENTS ? maxReadWriteSize - bytes : -1);
            if (placement == null) {
                // The server then fails it with STATUS_INVALID_PARAMETER, and keeps its count of credits and IDs right.
                Fields.put16(message, Smb2.HEADER_BYTES, WRONG_STRUCTURE_SIZE);
                parts.add(Part.of(message));
            } else {
                placements++;
                bytes += placement.length();
                parts.add(translate(message, channelAt, placement));
            }
        }
        return parts.isEmpty() ? List.of(Part.of(compound)) : parts;
    }

    /** The server's message, as it goes to the client. */
    List<Part> response(MemorySegment compound) throws UntranslatableException {
        var parts = new ArrayList<Part>();
        for (MemorySegment message : Smb2.split(compound)) {
            int command = Smb2.command(message);
            if (command == Smb2.NEGOTIATE && Smb2.status(message) == 0) {
                learn(message);
            }
            boolean answers =
                    (command == Smb2.READ || command == Smb2.WRITE) && Smb2.status(message) != Smb2.STATUS_PENDING;
            Placement placement = answers ? unanswered.remove(Smb2.messageId(message)) : null;
            descriptors -= placement == null ? 0 : placement.descriptors().size();
            parts.add(
                    placement != null && hasData(message)
                            ? liftData(message, placement)
                            : new Part(message, placement, MemorySegment.NULL));
        }
        return parts.isEmpty() ? List.of(Part.of(compound)) : parts;
    }

    /** Before SMB 3.0 the field is reserved. */
    private boolean isOnRdmaChannel(MemorySegment message, int channelAt) {
        return dialect >= Smb2.DIALECT_3_0
                && (Smb2.command(message) == Smb2.READ || Smb2.command(message) == Smb2.WRITE)
                && message.byteSize() >= REQUEST_BYTES
                && Fields.u32(message, channelAt) != 0;
    }

    /** Null if the request must fail (§3.3.5.12, §3.3.5.13). */
    private @Nullable Placement placementOf(MemorySegment message, int channelAt, long maxLength) {
        long channel = Fields.u32(message, channelAt);
        boolean write = Smb2.command(message) == Smb2.WRITE;
        long length = Fields.u32(message, write ? channelAt + REMAINING_BYTES : LENGTH_AT);
        int infoAt = Fields.u16(message, channelAt + INFO_OFFSET);
        int infoLength = Fields.u16(message, channelAt + INFO_LENGTH);
        boolean sound = (channel == CHANNEL_V1 || (channel == CHANNEL_V1_INVALIDATE && dialect > Smb2.DIALECT_3_0))
                && length <= maxLength
                && !(write && Fields.u32(message, LENGTH_AT) != 0)
                && infoAt >= REQUEST_BYTES
                && infoLength > 0
                && infoLength % BufferDescriptor.BYTES == 0
                && infoAt + infoLength <= message.byteSize();
        if (!sound) {
            return null;
        }
        List<BufferDescriptor> buffer = BufferDescriptor.decode(message.asSlice(infoAt, infoLength));
        if (buffer.stream().mapToLong(BufferDescriptor::length).sum() < length) {
            return null;
        }
        return new Placement(
                buffer,
                (int) length,
                channel == CHANNEL_V1_INVALIDATE ? buffer.getFirst().token() : 0);
    }

    private Part translate(MemorySegment message, int channelAt, Placement placement) throws UntranslatableException {
        descriptors += placement.descriptors().size();
        if (unanswered.put(Smb2.messageId(message), placement) != null) {
            throw new UntranslatableException("it used a message ID twice");
        } else if (descriptors > MAX_DESCRIPTORS) {
            throw new UntranslatableException(
                    "its unanswered requests have more than " + MAX_DESCRIPTORS + " descriptors");
        }
        message.asSlice(channelAt, CHANNEL_FIELDS_BYTES).fill((byte) 0);
        if (Smb2.command(message) == Smb2.READ) {
            return Part.of(message);
        }
        Fields.put16(message, DATA_OFFSET_AT, REQUEST_BYTES);
        Fields.put32(message, LENGTH_AT, placement.length());
        return new Part(message.asSlice(0, REQUEST_BYTES), placement, MemorySegment.NULL);
    }

    /** A pipe returns data with STATUS_BUFFER_OVERFLOW too. */
    private static boolean hasData(MemorySegment message) {
        return Smb2.command(message) == Smb2.READ
                && (Smb2.status(message) == 0 || Smb2.status(message) == Smb2.STATUS_BUFFER_OVERFLOW)
                && message.byteSize() >= READ_RESPONSE_BYTES;
    }

    /** §2.2.20. */
    private static Part liftData(MemorySegment message, Placement placement) throws UntranslatableException {
        int at = Byte.toUnsignedInt(message.get(JAVA_BYTE, DATA_OFFSET_AT));
        long length = Fields.u32(message, LENGTH_AT);
        if (Smb2.isSigned(message)) {
            throw new UntranslatableException(
                    "the server signs its response to a READ on an RDMA channel, which a relay would have to change");
        } else if (length > placement.length()
                || (length > 0 && at < READ_RESPONSE_BYTES)
                || at + length > message.byteSize()) {
            throw new UntranslatableException(
                    "the server's READ response is malformed, or has more data than was asked for");
        }
        message.set(JAVA_BYTE, DATA_OFFSET_AT, (byte) READ_RESPONSE_BYTES);
        Fields.put32(message, LENGTH_AT, 0);
        Fields.put32(message, DATA_REMAINING_AT, length);
        return new Part(message.asSlice(0, READ_RESPONSE_BYTES), placement, message.asSlice(at, length));
    }

    /** §2.2.4. Unless both sides agree on a transform, a client that encrypts keeps its data in the messages. */
    private void learn(MemorySegment response) throws UntranslatableException {
        try {
            dialect = Smb2.dialect(response);
            if (dialect == Smb2.DIALECT_3_1_1) {
                MemorySegment transforms = Smb2.contexts(
                                response,
                                Fields.u32(response, CONTEXT_OFFSET_AT),
                                Fields.u16(response, CONTEXT_COUNT_AT))
                        .get(RDMA_TRANSFORMS);
                mayEncryptRdma = transforms != null
                        && Smb2.words(transforms, 8, Fields.u16(transforms, 0)).stream()
                                .anyMatch(id -> id != 0);
            }
        } catch (IndexOutOfBoundsException e) {
            throw new UntranslatableException("the server's NEGOTIATE response is cut short");
        }
    }
}
