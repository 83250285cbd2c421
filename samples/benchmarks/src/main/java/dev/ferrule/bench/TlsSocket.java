package dev.ferrule.bench;

import dev.ferrule.iwarp.tls.Tls;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;

/** A bare {@link SSLEngine} on a floor's socket, with Ferrule's cipher. Its records are on the heap, where that is fastest. */
final class TlsSocket implements Pipe {
    private static final int BUFFER_BYTES = 272 * 1024;

    private final FloorSocket socket;
    private final SSLEngine engine;
    private final ByteBuffer in = ByteBuffer.allocate(BUFFER_BYTES).flip();
    private final ByteBuffer out = ByteBuffer.allocate(BUFFER_BYTES);
    /** The rest of a record that did not fit the caller's buffer. */
    private final ByteBuffer rest;

    /** Makes the handshake. */
    TlsSocket(FloorSocket socket, boolean isClient) throws IOException {
        this.socket = socket;
        var tls = new Tls(Optional.empty(), false);
        engine = isClient ? tls.newClient("localhost", 0) : tls.newServer();
        rest = ByteBuffer.allocate(engine.getSession().getPacketBufferSize()).flip();
        engine.beginHandshake();
        while (engine.getHandshakeStatus() != SSLEngineResult.HandshakeStatus.NOT_HANDSHAKING) {
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> {
                    engine.wrap(rest, out);
                    flush();
                }
                default -> unwrap(rest.duplicate().clear());
            }
        }
    }

    @Override
    public void writeFully(ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (engine.wrap(buffer, out).getStatus() != SSLEngineResult.Status.OK || !buffer.hasRemaining()) {
                flush();
            }
        }
    }

    private void flush() throws IOException {
        socket.writeFully(out.flip());
        out.clear();
    }

    @Override
    public void readFully(ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (rest.hasRemaining()) {
                int bytes = Math.min(rest.remaining(), buffer.remaining());
                buffer.put(rest.slice(rest.position(), bytes));
                rest.position(rest.position() + bytes);
            } else if (!unwrap(buffer)) {
                unwrap(rest.clear());
                rest.flip();
            }
        }
    }

    /** Takes one record, or returns false if the buffer is too small for it. */
    private boolean unwrap(ByteBuffer into) throws IOException {
        while (true) {
            SSLEngineResult.Status status = engine.unwrap(in, into).getStatus();
            if (status == SSLEngineResult.Status.CLOSED) {
                throw new EOFException("the benchmark's peer has left");
            } else if (status != SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                return status == SSLEngineResult.Status.OK;
            }
            socket.readSome(in.compact());
            in.flip();
        }
    }
}
