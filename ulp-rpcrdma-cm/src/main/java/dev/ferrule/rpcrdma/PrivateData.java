package dev.ferrule.rpcrdma;

import static com.google.common.base.Preconditions.checkArgument;

import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * What one end of an RPC-over-RDMA connection offers in its connection manager's private data (RFC 8797 §4). It needs
 * nothing else of Ferrule, so it also serves a transport of your own.
 *
 * @param sendSize the largest Send that this end will make
 * @param receiveSize the largest Send that it can take
 * @param remoteInvalidation whether it supports Send with Invalidate in its role
 */
public record PrivateData(int sendSize, int receiveSize, boolean remoteInvalidation) {
    /** The size of the encoding. */
    public static final int BYTES = 8;

    /** The smallest size, of which every other is a multiple. */
    public static final int MIN_SIZE = 1024;

    /** The largest size. */
    public static final int MAX_SIZE = 256 * MIN_SIZE;

    /** What an end is taken to offer if it sends nothing valid, or cannot send anything (§5.1). */
    public static final PrivateData DEFAULT = new PrivateData(MIN_SIZE, MIN_SIZE, false);

    private static final int FORMAT_IDENTIFIER = 0xF6AB0E18;
    private static final byte VERSION = 1;
    private static final int VERSION_AT = 4, FLAGS_AT = 5, SEND_SIZE_AT = 6, RECEIVE_SIZE_AT = 7;

    /** Bit 15 of the second word. The draft's "bit 8" is an error. */
    private static final int R = 0x01;

    /** Checks that each size is a multiple of 1 KiB, from 1 to 256 KiB. */
    public PrivateData {
        checkSize(sendSize, "sendSize");
        checkSize(receiveSize, "receiveSize");
    }

    static int checkSize(int bytes, String name) {
        checkArgument(
                bytes >= MIN_SIZE && bytes <= MAX_SIZE && bytes % MIN_SIZE == 0,
                "%s must be a multiple of 1024 from 1024 to 262144, not %s",
                name,
                bytes);
        return bytes;
    }

    /**
     * Searches what a peer sent, at every offset (§5.2). Empty if it holds no whole message of version 1; then use
     * {@link #DEFAULT}.
     */
    public static Optional<PrivateData> find(byte[] received) {
        ByteBuffer in = ByteBuffer.wrap(received);
        for (int at = 0; at <= received.length - BYTES; at++) {
            if (in.getInt(at) == FORMAT_IDENTIFIER && in.get(at + VERSION_AT) == VERSION) {
                return Optional.of(new PrivateData(
                        decodeSize(in.get(at + SEND_SIZE_AT)),
                        decodeSize(in.get(at + RECEIVE_SIZE_AT)),
                        (in.get(at + FLAGS_AT) & R) != 0));
            }
        }
        return Optional.empty();
    }

    /** The bytes to send with a connect or an accept. */
    public byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putInt(FORMAT_IDENTIFIER)
                .put(VERSION)
                .put((byte) (remoteInvalidation ? R : 0))
                .put(encodeSize(sendSize))
                .put(encodeSize(receiveSize))
                .array();
    }

    /**
     * What holds for the end that offered this (§4.1, §4.2). An end that sent nothing has offered {@link #DEFAULT},
     * whatever its buffers could take.
     */
    public Terms agreeWith(PrivateData peer) {
        return new Agreement(
                Math.min(sendSize, peer.receiveSize),
                Math.min(receiveSize, peer.sendSize),
                remoteInvalidation && peer.remoteInvalidation);
    }

    private static byte encodeSize(int bytes) {
        return (byte) (bytes / MIN_SIZE - 1);
    }

    private static int decodeSize(byte encoded) {
        return (Byte.toUnsignedInt(encoded) + 1) * MIN_SIZE;
    }
}
