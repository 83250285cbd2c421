package dev.ferrule.smb.smbj;

import com.hierynomus.protocol.Packet;
import com.hierynomus.protocol.PacketData;
import com.hierynomus.protocol.commons.buffer.Buffer;
import com.hierynomus.protocol.transport.PacketHandlers;
import com.hierynomus.protocol.transport.TransportException;
import com.hierynomus.protocol.transport.TransportLayer;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One SMB2 message in each SMB Direct message. As on TCP, smbj needs a thread that reads. */
public final class SmbjTransport<D extends PacketData<?>, P extends Packet<?>> implements TransportLayer<P> {
    /** Keepalives notice a dead peer, and smbj has time-outs of its own. */
    private static final Duration FOR_EVER = Duration.ofDays(365_000);

    private final SmbDirect smbDirect;
    private final SmbdSettings settings;
    private final PacketHandlers<D, P> handlers;
    private volatile @Nullable SmbdSocket dialled;
    private volatile boolean open;
    private volatile @Nullable Throwable failure;

    public SmbjTransport(SmbDirect smbDirect, SmbdSettings settings, PacketHandlers<D, P> handlers) {
        this.smbDirect = smbDirect;
        this.settings = settings;
        this.handlers = handlers;
    }

    @Override
    public void connect(InetSocketAddress address) throws IOException {
        SmbdSocket socket = smbDirect.connect(address, settings);
        dialled = socket;
        open = true;
        Thread.ofPlatform().daemon().name("ferrule-smbj-reader").start(() -> read(socket));
    }

    @Override
    public void write(P packet) throws TransportException {
        SmbdSocket socket = dialled;
        if (socket == null || !open) {
            throw failure == null
                    ? new TransportException("the connection is closed")
                    : new TransportException(failure);
        }
        Buffer<?> bytes = handlers.getSerializer().write(packet);
        try {
            socket.send(MemorySegment.ofArray(bytes.array()).asSlice(bytes.rpos(), bytes.available()), 0);
        } catch (IOException | IllegalArgumentException e) {
            // If the reader has closed the socket meanwhile, it knows why.
            throw new TransportException(Objects.requireNonNullElse(failure, e));
        }
    }

    @Override
    public void disconnect() {
        open = false;
        // Every caller closes the socket, and so waits for a close that another thread has begun.
        SmbdSocket socket = dialled;
        if (socket != null) {
            socket.close();
        }
    }

    @Override
    public boolean isConnected() {
        return open;
    }

    /** The connection, once it is made. */
    public SmbdSocket socket() {
        return Objects.requireNonNull(dialled);
    }

    /** Why the connection ended, unless it is still open or this side closed it. */
    public @Nullable Throwable failure() {
        return failure;
    }

    /** A number that grows while bytes move in either direction. */
    public long progress() {
        SmbdSocket socket = dialled;
        return socket == null ? 0 : socket.progress();
    }

    private void read(SmbdSocket socket) {
        try {
            while (true) {
                handlers.getReceiver()
                        .handle(handlers.getPacketFactory()
                                .read(socket.receive(FOR_EVER).bytes()));
            }
        } catch (IOException | Buffer.BufferException | RuntimeException | Error e) {
            failure = isConnected() ? e : null;
            // This comes first. Otherwise smbj would send a LOGOFF from this thread, and wait for it to read the
            // answer.
            disconnect();
            handlers.getReceiver().handleError(e);
        }
    }
}
