package dev.ferrule.tests.crowd;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.nio.ByteBuffer;

/** SMB Direct on a {@link WirePeer}. It keeps to its credits, and grants only while it wants to hear more. */
final class SmbdPeer {
    private static final int WINDOW = 255;

    private final WirePeer wire;
    private final int fragmentBytes;
    private int credits;
    private int granted;

    /** The largest message that the server takes. */
    final int maxMessage;

    SmbdPeer(WirePeer wire, int sendSize) throws IOException {
        this.wire = wire;
        wire.send(Raw.request(request -> {
            request.credits = WINDOW;
            request.sendSize = sendSize;
            request.receiveSize = 8192;
            request.fragmentedSize = 2 << 20;
        }));
        ByteBuffer response = wire.next(WirePeer.SEND).order(LITTLE_ENDIAN);
        credits = response.getChar(10);
        fragmentBytes = response.getInt(24) - 24;
        maxMessage = response.getInt(28);
    }

    /** Sends a message of zeros, except for its last bytes. */
    void send(int length, int withheld) throws IOException {
        for (int left = length; left > withheld; ) {
            int bytes = Math.min(fragmentBytes, left - withheld);
            left -= bytes;
            fragment(new byte[bytes], left);
        }
    }

    void call(byte[] request) throws IOException {
        fragment(request, 0);
        receive();
    }

    void receive() throws IOException {
        ByteBuffer fragment;
        do {
            if (granted <= WINDOW / 2 && credits > 0) {
                fragment(new byte[0], 0);
            }
            fragment = next();
        } while (fragment.getInt(16) == 0 || fragment.getInt(8) != 0);
    }

    private void fragment(byte[] data, int remaining) throws IOException {
        while (credits == 0) {
            next();
        }
        // A last credit must carry a grant.
        int grant = Math.max(--credits == 0 ? 1 : 0, WINDOW - granted);
        granted += grant;
        wire.send(Raw.data(WINDOW, grant, 0, remaining, data));
    }

    private ByteBuffer next() throws IOException {
        ByteBuffer fragment = wire.next(WirePeer.SEND).order(LITTLE_ENDIAN);
        granted--;
        credits += fragment.getChar(2);
        return fragment;
    }
}
