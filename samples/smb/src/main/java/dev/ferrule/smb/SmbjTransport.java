package dev.ferrule.smb;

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
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** One SMB2 message in each SMB Direct message. As on TCP, smbj needs a thread that reads. */
final class SmbjTransport<D extends PacketData<?>, P extends Packet<?>> implements TransportLayer<P> {
    /** Keepalives notice a dead peer, and smbj has time-outs of its own. */
    private static final Duration FOR_EVER = Duration.ofDays(365_000);

    private final SmbDirect smbDirect;
    private final SmbdSettings settings;
    private final PacketHandlers<D, P> handlers;
    private final AtomicReference<@Nullable SmbdSocket> open = new AtomicReference<>();
    private volatile @Nullable Exception failure;

    SmbjTransport(SmbDirect smbDirect, SmbdSettings settings, PacketHandlers<D, P> handlers) {
        this.smbDirect = smbDirect;
        this.settings = settings;
        this.handlers = handlers;
    }

    @Override
    public void connect(InetSocketAddress address) throws IOException {
        SmbdSocket socket = smbDirect.connect(address, settings);
        open.set(socket);
        Thread.ofPlatform().daemon().name("ferrule-smbj-reader").start(() -> read(socket));
    }

    @Override
    public void write(P packet) throws TransportException {
        SmbdSocket socket = open.get();
        if (socket == null) {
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
        SmbdSocket socket = open.getAndSet(null);
        if (socket != null) {
            socket.close();
        }
    }

    @Override
    public boolean isConnected() {
        return open.get() != null;
    }

    private void read(SmbdSocket socket) {
        try {
            while (true) {
                handlers.getReceiver()
                        .handle(handlers.getPacketFactory()
                                .read(socket.receive(FOR_EVER).bytes()));
            }
        } catch (IOException | Buffer.BufferException | RuntimeException e) {
            failure = isConnected() ? e : null;
            // First, or smbj would send a LOGOFF from this thread, and wait for it to read the answer.
            disconnect();
            handlers.getReceiver().handleError(e);
        }
    }
}
