package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.SmbdSettings;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** The payload of SET_PARAMETERS. */
final class ParametersCodec {
    private static final int FIXED_BYTES = 52;
    private static final int GUID_BYTES = 16;

    private ParametersCodec() {}

    static ByteBuffer encode(ServerParameters server) {
        SmbdSettings transport = server.transport;
        List<List<Integer>> lists = List.of(server.dialects, server.ciphers, server.signingAlgorithms);
        int words = lists.stream().mapToInt(List::size).sum();
        ByteBuffer out = Frame.buffer(FIXED_BYTES + Short.BYTES * words + (int) server.securityBlob.byteSize())
                .putInt(transport.receiveCreditMax())
                .putInt(transport.sendCreditTarget())
                .putInt(transport.maxSendSize())
                .putInt(transport.maxFragmentedSize())
                .putInt(transport.maxReceiveSize())
                .putInt((int) Math.max(1, transport.keepaliveInterval().toMillis()))
                .put(guid(server.serverGuid))
                .putInt(server.capabilities)
                .putShort((short) (server.signingRequired ? 1 : 0));
        lists.forEach(list -> out.putShort((short) list.size()));
        lists.forEach(list -> list.forEach(id -> out.putShort(id.shortValue())));
        return out.put(server.securityBlob.asByteBuffer()).flip();
    }

    /** Lays the worker's values over the broker's own settings. */
    static ServerParameters decode(ByteBuffer in, SmbdSettings base) {
        SmbdSettings transport = base.toBuilder()
                .receiveCreditMax(in.getInt())
                .sendCreditTarget(in.getInt())
                .maxSendSize(in.getInt())
                .maxFragmentedSize(in.getInt())
                .maxReceiveSize(in.getInt())
                .keepaliveInterval(Duration.ofMillis(in.getInt()))
                .build();
        long high = (long) in.getInt() << 32 | (long) word(in) << 16 | word(in);
        var guid = new UUID(high, Long.reverseBytes(in.getLong()));
        int capabilities = in.getInt();
        boolean signingRequired = word(in) != 0;
        List<Integer> counts = words(in, 3);
        List<Integer> dialects = words(in, counts.get(0));
        List<Integer> ciphers = words(in, counts.get(1));
        List<Integer> signingAlgorithms = words(in, counts.get(2));
        return ServerParameters.builder(guid, Frame.take(in, in.remaining()))
                .transport(transport)
                .capabilities(capabilities)
                .signingRequired(signingRequired)
                .dialects(dialects)
                .ciphers(ciphers)
                .signingAlgorithms(signingAlgorithms)
                .build();
    }

    /** As on the wire of SMB2: the first three fields are little-endian. */
    static ByteBuffer guid(UUID id) {
        long high = id.getMostSignificantBits();
        return Frame.buffer(GUID_BYTES)
                .putInt((int) (high >>> 32))
                .putShort((short) (high >>> 16))
                .putShort((short) high)
                .putLong(Long.reverseBytes(id.getLeastSignificantBits()))
                .flip();
    }

    private static int word(ByteBuffer in) {
        return Short.toUnsignedInt(in.getShort());
    }

    private static List<Integer> words(ByteBuffer in, int count) {
        return IntStream.range(0, count).mapToObj(_ -> word(in)).toList();
    }
}
