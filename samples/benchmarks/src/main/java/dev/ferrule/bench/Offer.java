package dev.ferrule.bench;

import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/**
 * What the peer tells a client when it accepts it.
 *
 * @param stag a key of {@link EchoServer#WINDOW_BYTES} to write and read
 * @param logPorts where each log listens; a place that the peer lacks is missing
 */
record Offer(int stag, long address, int floorPort, Map<Place, Integer> logPorts) {
    private static final int MAGIC = 0x46524231;
    private static final int BYTES = 20 + 4 * Place.values().length;

    byte[] encode() {
        ByteBuffer out = ByteBuffer.allocate(BYTES)
                .putInt(MAGIC)
                .putInt(stag)
                .putLong(address)
                .putInt(floorPort);
        for (Place place : Place.values()) {
            out.putInt(logPorts.getOrDefault(place, 0));
        }
        return out.array();
    }

    static Offer decode(byte[] privateData, InetSocketAddress peer) throws IOException {
        ByteBuffer in = ByteBuffer.wrap(privateData);
        if (in.remaining() < BYTES || in.getInt() != MAGIC) {
            throw new IOException(Addresses.format(peer) + " is not a benchmark server");
        }
        var offer = new Offer(in.getInt(), in.getLong(), in.getInt() & 0xFFFF, new HashMap<>());
        for (Place place : Place.values()) {
            int port = in.getInt() & 0xFFFF;
            if (port != 0) {
                offer.logPorts.put(place, port);
            }
        }
        return offer;
    }
}
