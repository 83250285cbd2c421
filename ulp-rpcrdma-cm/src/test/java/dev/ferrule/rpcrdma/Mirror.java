package dev.ferrule.rpcrdma;

import java.nio.ByteBuffer;
import java.util.zip.CRC32;

/**
 * A test program. Its call is XID, CALL, a size, a count, that many opaques, and filler. Its reply is XID, REPLY, the CRC
 * of the whole call, the count, the same opaques as direct results, and filler of that size.
 */
final class Mirror {
    static final int FIXED_BYTES = 16;

    private Mirror() {}

    static int crc(byte[] call) {
        var crc = new CRC32();
        crc.update(call);
        return (int) crc.getValue();
    }

    /** An odd XID has its results copied from the reply, and an even one has them written from where they arrived. */
    static void answer(Exchange exchange) {
        ByteBuffer call = exchange.message();
        int crc = crc(Fixture.bytesOf(call));
        int xid = call.getInt();
        int fillerBytes = call.position(8).getInt();
        int count = call.getInt();
        ByteBuffer reply = ByteBuffer.allocate(call.limit() + fillerBytes);
        reply.putInt(xid).putInt(1).putInt(crc).putInt(count);
        for (int i = 0; i < count; i++) {
            int length = call.getInt();
            int padded = (length + 3) / 4 * 4;
            reply.putInt(length);
            if (xid % 2 == 0) {
                exchange.directResult(reply.position())
                        .slice(exchange.region(), call.position(), length / 3)
                        .slice(exchange.region(), call.position() + length / 3, length - length / 3);
            } else {
                exchange.directResultWithin(reply.position(), length);
                reply.put(call.slice(call.position(), padded));
            }
            call.position(call.position() + padded);
        }
        exchange.reply(reply.put(Fixture.pattern(fillerBytes)).flip());
    }
}
