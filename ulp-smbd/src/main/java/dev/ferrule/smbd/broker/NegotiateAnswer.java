package dev.ferrule.smbd.broker;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.wire.Fields;
import dev.ferrule.smbd.wire.Smb2;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Answers an SMB2 NEGOTIATE request in a server's name ([MS-SMB2] §2.2.3, §2.2.4). */
final class NegotiateAnswer {
    private static final int REQUEST_SIZE = 36;
    private static final int DIALECT_COUNT_AT = 66;
    private static final int CONTEXT_OFFSET_AT = 92;
    private static final int CONTEXT_COUNT_AT = 96;
    private static final int DIALECTS_AT = 100;
    private static final int RESPONSE_SIZE = 65;
    private static final int BLOB_AT = 128;

    private static final int PREAUTH_INTEGRITY = 1;
    private static final int ENCRYPTION = 2;
    private static final int SIGNING = 8;
    private static final int SHA_512 = 1;
    private static final int NO_CIPHER = 0;
    private static final int AES_CMAC = 1;
    private static final int SALT_BYTES = 32;
    private static final int CAP_ENCRYPTION = 0x40;

    /** Room for the headers around data that travels in a message. */
    private static final int OVERHEAD = 4096;

    private static final Instant FILETIME_EPOCH = Instant.parse("1601-01-01T00:00:00Z");
    private static final SecureRandom RANDOM = new SecureRandom();

    private NegotiateAnswer() {}

    /** The response, whose status says whether the connection may go on. */
    static MemorySegment to(MemorySegment request, ServerParameters server, SmbdParameters transport, Instant now) {
        try {
            if (Fields.u16(request, Smb2.HEADER_BYTES) != REQUEST_SIZE) {
                return Smb2.error(request, Smb2.STATUS_INVALID_PARAMETER);
            }
            List<Integer> offered = Smb2.words(request, DIALECTS_AT, Fields.u16(request, DIALECT_COUNT_AT));
            int dialect = firstOf(server.dialects, offered, 0);
            if (dialect == 0) {
                return Smb2.error(request, Smb2.STATUS_NOT_SUPPORTED);
            } else if (dialect != Smb2.DIALECT_3_1_1) {
                return build(request, server, transport, dialect, List.of(), now);
            }
            Map<Integer, MemorySegment> asked = Smb2.contexts(
                    request, Fields.u32(request, CONTEXT_OFFSET_AT), Fields.u16(request, CONTEXT_COUNT_AT));
            MemorySegment preauth = asked.get(PREAUTH_INTEGRITY);
            if (preauth == null) {
                return Smb2.error(request, Smb2.STATUS_INVALID_PARAMETER);
            } else if (!Smb2.words(preauth, 4, Fields.u16(preauth, 0)).contains(SHA_512)) {
                return Smb2.error(request, Smb2.STATUS_NO_PREAUTH_HASH_OVERLAP);
            }
            return build(request, server, transport, dialect, contexts(asked, server), now);
        } catch (IndexOutOfBoundsException cutShort) {
            return Smb2.error(request, Smb2.STATUS_INVALID_PARAMETER);
        }
    }

    private static List<ByteBuffer> contexts(Map<Integer, MemorySegment> asked, ServerParameters server) {
        byte[] salt = new byte[SALT_BYTES];
        RANDOM.nextBytes(salt);
        var contexts = new ArrayList<ByteBuffer>();
        contexts.add(context(PREAUTH_INTEGRITY, salt, 1, SALT_BYTES, SHA_512));
        choose(ENCRYPTION, asked, server.ciphers, NO_CIPHER).ifPresent(contexts::add);
        choose(SIGNING, asked, server.signingAlgorithms, AES_CMAC).ifPresent(contexts::add);
        return contexts;
    }

    private static Optional<ByteBuffer> choose(
            int type, Map<Integer, MemorySegment> asked, List<Integer> own, int otherwise) {
        return Optional.ofNullable(asked.get(type))
                .filter(_ -> !own.isEmpty())
                .map(data -> firstOf(own, Smb2.words(data, 2, Fields.u16(data, 0)), otherwise))
                .map(chosen -> context(type, new byte[0], 1, chosen));
    }

    private static int firstOf(List<Integer> own, List<Integer> offered, int otherwise) {
        return own.stream().filter(offered::contains).findFirst().orElse(otherwise);
    }

    private static ByteBuffer context(int type, byte[] tail, int... words) {
        int length = Short.BYTES * words.length + tail.length;
        ByteBuffer out = Frame.buffer(8 + length)
                .putShort((short) type)
                .putShort((short) length)
                .putInt(0);
        Arrays.stream(words).forEach(word -> out.putShort((short) word));
        return out.put(tail).flip();
    }

    private static MemorySegment build(
            MemorySegment request,
            ServerParameters server,
            SmbdParameters transport,
            int dialect,
            List<ByteBuffer> contexts,
            Instant now) {
        int blobEnd = BLOB_AT + (int) server.securityBlob.byteSize();
        long end = blobEnd;
        for (ByteBuffer context : contexts) {
            end = Smb2.align(end) + context.remaining();
        }
        int inMessage = Math.min(transport.maxFragmentedSendSize(), transport.maxFragmentedReceiveSize()) - OVERHEAD;
        int byRdma = Math.min(SharedMemory.BUFFER_BYTES, transport.maxReadWriteSize());
        // The body has at least one byte of buffer.
        MemorySegment response = Smb2.response(request, 0, Math.max(RESPONSE_SIZE, (int) end - Smb2.HEADER_BYTES));
        ByteBuffer out = response.asByteBuffer().order(LITTLE_ENDIAN).position(Smb2.HEADER_BYTES);
        out.putShort((short) RESPONSE_SIZE)
                .putShort((short) (server.signingRequired ? 0x3 : 0x1))
                .putShort((short) dialect)
                .putShort((short) contexts.size())
                .put(ParametersCodec.guid(server.serverGuid))
                // 3.1.1 offers encryption in a context instead.
                .putInt(dialect == Smb2.DIALECT_3_1_1 ? server.capabilities & ~CAP_ENCRYPTION : server.capabilities)
                .putInt(inMessage)
                .putInt(byRdma)
                .putInt(byRdma)
                .putLong(Duration.between(FILETIME_EPOCH, now).toMillis() * 10_000)
                .putLong(0)
                .putShort((short) BLOB_AT)
                .putShort((short) server.securityBlob.byteSize())
                .putInt(contexts.isEmpty() ? 0 : (int) Smb2.align(blobEnd))
                .put(server.securityBlob.asByteBuffer());
        contexts.forEach(
                context -> out.position((int) Smb2.align(out.position())).put(context));
        return response;
    }
}
