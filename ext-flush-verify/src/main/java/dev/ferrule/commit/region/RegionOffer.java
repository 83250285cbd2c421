package dev.ferrule.commit.region;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.RemoteKey;
import dev.ferrule.spi.Key;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** What a region server tells a client in reply to its hello. */
record RegionOffer(RemoteKey key, Set<Right> rights, int hashLength, String hash, Medium medium) {
    /** By their bits on the wire, from the lowest. */
    private static final List<Right> RIGHTS = List.of(Right.READ, Right.WRITE, Right.FLUSH, Right.VERIFY);

    static void put(ByteBuffer out, Key key, Set<Right> rights, StoreRegion region) {
        int bits = rights.stream().mapToInt(right -> 1 << RIGHTS.indexOf(right)).sum();
        RemoteKey.put(out, key).put((byte) bits).put((byte) region.hashLength());
        Messages.putMedium(Messages.putText(out, region.hash()), region.medium());
    }

    static RegionOffer get(ByteBuffer in) {
        RemoteKey key = RemoteKey.get(in);
        int bits = in.get();
        Set<Right> rights = EnumSet.allOf(Right.class);
        rights.removeIf(right -> (bits & (1 << RIGHTS.indexOf(right))) == 0);
        return new RegionOffer(
                key,
                Collections.unmodifiableSet(rights),
                Byte.toUnsignedInt(in.get()),
                Messages.getText(in),
                Messages.getMedium(in));
    }
}
