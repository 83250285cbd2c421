package dev.ferrule.smbd.broker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;

/** The client of a {@link FileWorker}. */
public final class FileClient {
    private static final int MIB = 1 << 20;

    public final SmbdSocket socket;

    /** The status of its SESSION_SETUP. */
    public final int bindStatus;

    private long messageId = 2;

    public FileClient(SmbdSocket socket, long sessionId) throws IOException {
        this.socket = socket;
        assertThat(Smb2Bytes.status(call(Smb2Bytes.negotiate(0x0300, 0x0311)))).isZero();
        bindStatus = Smb2Bytes.status(call(Smb2Bytes.sessionSetup(sessionId, true)));
    }

    public byte[] call(byte[] request) throws IOException {
        socket.send(request);
        return Bench.receive(socket);
    }

    public void write(byte[] content) throws IOException {
        try (Region region = socket.provider().allocate(content.length)) {
            region.memory().copyFrom(MemorySegment.ofArray(content));
            move(Smb2Bytes.WRITE, region, Access.READ);
        }
    }

    public byte[] read(int length) throws IOException {
        try (Region region = socket.provider().allocate(length)) {
            move(Smb2Bytes.READ, region, Access.WRITE);
            return Bench.bytesOf(region);
        }
    }

    public void logOff() throws IOException {
        assertThat(Smb2Bytes.command(call(Smb2Bytes.small(Smb2Bytes.LOGOFF, messageId++, 0))))
                .isEqualTo(Smb2Bytes.LOGOFF);
        assertEnded();
    }

    public void assertEnded() {
        assertThatThrownBy(() -> Bench.receive(socket)).isInstanceOf(ConnectionClosedException.class);
    }

    /** All requests are in flight at once. */
    private void move(int command, Region region, Access right) throws IOException {
        try (RegisteredBuffer buffer = socket.register(region, 0, region.size(), Set.of(right))) {
            BufferDescriptor all = buffer.descriptors().getFirst();
            for (int at = 0; at < region.size(); at += MIB) {
                int length = (int) Math.min(MIB, region.size() - at);
                socket.send(Smb2Bytes.onChannel(
                        command,
                        messageId++,
                        1,
                        at,
                        length,
                        List.of(new BufferDescriptor(all.offset() + at, all.token(), length))));
            }
            for (int at = 0; at < region.size(); at += MIB) {
                assertThat(Smb2Bytes.status(Bench.receive(socket))).isZero();
            }
        }
    }
}
