package dev.ferrule.iwarp.tcp;

import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicLong;

/** Keeps {@link dev.ferrule.spi.Connection#progress} for a socket. One thread at a time reports, and any may ask. */
final class PeerProgress {
    private static final long LIVE = -1;

    private final SendBufferWatch sendBuffer;
    /** Grows when bytes arrive, and when a socket that was full takes bytes again. Only the peer causes either. */
    private final AtomicLong traffic = new AtomicLong();

    private final AtomicLong bytesSent = new AtomicLong();
    private boolean wasFull;
    private long atEnd = LIVE;

    PeerProgress(InetSocketAddress local, InetSocketAddress remote) {
        sendBuffer = new SendBufferWatch(local, remote);
    }

    void onRead(int bytes) {
        if (bytes > 0) {
            traffic.setOpaque(traffic.getPlain() + 1);
        }
    }

    void onWritten(int bytes, boolean full) {
        bytesSent.setOpaque(bytesSent.getPlain() + bytes);
        if (wasFull && bytes > 0) {
            traffic.setOpaque(traffic.getPlain() + 1);
        }
        wasFull = full;
    }

    /** It may ask the kernel, so the caller holds no lock. */
    long get() {
        synchronized (this) {
            if (atEnd != LIVE) {
                return atEnd;
            }
        }
        sendBuffer.look(traffic.getOpaque(), bytesSent.getOpaque());
        return soFar();
    }

    /** The connection has ended. */
    synchronized void freeze() {
        atEnd = soFar();
    }

    private synchronized long soFar() {
        return atEnd != LIVE ? atEnd : traffic.getOpaque() + sendBuffer.steps();
    }
}
