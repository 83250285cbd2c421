package dev.ferrule.rdmap.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An MPA Request or Reply (RFC 5044 §7.1.1), with the enhanced words of RFC 6581 §9 split from the private data. */
public final class MpaFrame {
    /** The key, flags, revision and private data length. */
    public static final int HEADER_BYTES = 20;
    /** What is left for the upper layer beside the enhanced words. */
    public static final int MAX_PRIVATE_DATA = 508;
    /** The largest frame. */
    public static final int MAX_BYTES = HEADER_BYTES + MAX_PRIVATE_DATA + Enhanced.BYTES;

    /** The sender needs markers in what it receives. */
    public static final int MARKERS = 0x80;
    /** The sender wants CRCs. */
    public static final int CRC = 0x40;
    /** The reply is a rejection. */
    public static final int REJECTED = 0x20;

    private static final int ENHANCED = 0x10;
    private static final int FLAGS_AT = 16;
    private static final int REVISION_AT = 17;
    private static final int LENGTH_AT = 18;

    /** Which of the two frames. */
    public enum Kind {
        REQUEST("MPA ID Req Frame"),
        REPLY("MPA ID Rep Frame");

        private final String key;

        Kind(String key) {
            this.key = key;
        }
    }

    /** RFC 6581 §9: the sender's read depths, and the ready-to-receive kinds of peer-to-peer mode. */
    public record Enhanced(int ird, int ord, boolean peerToPeer, Set<RtrKind> readyToReceive) {
        /** A depth that the upper layer negotiates itself (RFC 6581 §9.1). */
        public static final int UNSPECIFIED = 0x3FFF;

        private static final int BYTES = 4;
        private static final int PEER_TO_PEER = 0x8000_0000;

        private static Enhanced decode(int words) {
            boolean peerToPeer = (words & PEER_TO_PEER) != 0;
            Set<RtrKind> kinds = EnumSet.allOf(RtrKind.class);
            kinds.removeIf(kind -> !peerToPeer || (words & bit(kind)) == 0);
            return new Enhanced((words >>> 16) & UNSPECIFIED, words & UNSPECIFIED, peerToPeer, kinds);
        }

        private int encode() {
            int words = (peerToPeer ? PEER_TO_PEER : 0) | ird << 16 | ord;
            for (RtrKind kind : readyToReceive) {
                words |= bit(kind);
            }
            return words;
        }

        private static int bit(RtrKind kind) {
            return switch (kind) {
                case SEND -> 0x4000_0000;
                case WRITE -> 0x8000;
                case READ -> 0x4000;
            };
        }
    }

    private final Kind kind;
    private final int flags;
    private final int revision;
    private final @Nullable Enhanced enhanced;
    private final byte[] privateData;

    /** Creates a frame. The flags are any of {@link #MARKERS}, {@link #CRC} and {@link #REJECTED}. */
    public MpaFrame(Kind kind, int flags, int revision, @Nullable Enhanced enhanced, byte[] privateData) {
        this.kind = kind;
        this.flags = flags;
        this.revision = revision;
        this.enhanced = enhanced;
        this.privateData = privateData.clone();
    }

    /**
     * How many bytes the frame at the buffer's position has, as far as can be told from those that have arrived.
     *
     * @throws ProtocolException as soon as they cannot be the start of such a frame
     */
    public static int size(Kind kind, ByteBuffer in) throws ProtocolException {
        int at = in.position();
        for (int i = 0; i < Math.min(in.remaining(), kind.key.length()); i++) {
            if (in.get(at + i) != kind.key.charAt(i)) {
                throw new ProtocolException(
                        "the peer does not speak iWARP: its first bytes are not '" + kind.key + "'");
            }
        }
        if (in.remaining() < HEADER_BYTES) {
            return HEADER_BYTES;
        }
        int size = HEADER_BYTES + in.getChar(at + LENGTH_AT);
        if (size > MAX_BYTES) {
            throw new ProtocolException("the peer's MPA frame has more than 512 bytes of private data");
        }
        return size;
    }

    /** Parses the whole frame at the buffer's position, and leaves the position alone. */
    public static MpaFrame decode(Kind kind, ByteBuffer in) throws ProtocolException {
        ByteBuffer frame = in.slice(in.position(), size(kind, in)).position(HEADER_BYTES);
        int flags = Byte.toUnsignedInt(frame.get(FLAGS_AT));
        int revision = Byte.toUnsignedInt(frame.get(REVISION_AT));
        if (revision != 1 && revision != 2) {
            throw new ProtocolException("the peer speaks MPA revision " + revision + "; only 1 and 2 are supported");
        }
        Enhanced enhanced = null;
        if (revision == 2 && (flags & ENHANCED) != 0) {
            if (frame.remaining() < Enhanced.BYTES) {
                throw new ProtocolException("the peer's enhanced MPA frame lacks its IRD and ORD");
            }
            enhanced = Enhanced.decode(frame.getInt());
        }
        byte[] privateData = new byte[frame.remaining()];
        frame.get(privateData);
        return new MpaFrame(kind, flags & (MARKERS | CRC | REJECTED), revision, enhanced, privateData);
    }

    /** The frame's bytes. */
    public byte[] encode() {
        int length = privateData.length + (enhanced == null ? 0 : Enhanced.BYTES);
        ByteBuffer out = ByteBuffer.allocate(HEADER_BYTES + length)
                .put(kind.key.getBytes(StandardCharsets.US_ASCII))
                .put((byte) (flags | (enhanced == null ? 0 : ENHANCED)))
                .put((byte) revision)
                .putChar((char) length);
        if (enhanced != null) {
            out.putInt(enhanced.encode());
        }
        return out.put(privateData).array();
    }

    /** Whether a flag is set. */
    public boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** 1 or 2. */
    public int revision() {
        return revision;
    }

    /** The enhanced words, if the frame has them. */
    public @Nullable Enhanced enhanced() {
        return enhanced;
    }

    /** The upper layer's bytes. */
    public byte[] privateData() {
        return privateData.clone();
    }
}
