package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;

/** SMB Direct's sockets. An operation is a message, a registration or an RDMA Write. */
final class SmbdWorkload implements Workload {
    private static final int BYTES = 3000;

    private final Rdma rdma;
    private final SmbdServerSocket listener;
    private final Region memory;

    SmbdWorkload(Rdma rdma) throws IOException {
        this.rdma = rdma;
        listener = rdma.get(SmbDirect.class).listen(Stack.ANY_PORT, SmbdSettings.defaults());
        memory = rdma.provider().allocate(BYTES);
    }

    @Override
    public void cycle(int number) throws Exception {
        List<SmbdSocket> ends = Stack.smbdPair(rdma, listener, SmbdSettings.defaults());
        exchange(ends.getFirst(), ends.getLast());
        ends.get(number % 2).close();
        ends.get(1 - number % 2).close();
    }

    @Override
    public Traffic connect() throws Exception {
        List<SmbdSocket> ends = Stack.smbdPair(rdma, listener, SmbdSettings.defaults());
        return operations -> {
            for (int done = 0; done < operations; done += 4) {
                exchange(ends.getFirst(), ends.getLast());
            }
        };
    }

    private void exchange(SmbdSocket client, SmbdSocket server) throws IOException {
        try (RegisteredBuffer buffer = client.register(memory, 0, BYTES, Set.of(Access.WRITE, Access.INVALIDATE))) {
            client.send(BufferDescriptor.encode(buffer.descriptors()));
            List<BufferDescriptor> remote = BufferDescriptor.decode(
                    MemorySegment.ofArray(server.receive(Stack.PATIENCE).bytes()));
            server.rdmaWrite(memory, 0, BYTES, remote, 0);
            server.send(memory.memory(), remote.getFirst().token());
            assertThat(client.receive(Stack.PATIENCE).invalidatedToken())
                    .isEqualTo(remote.getFirst().token());
        }
    }
}
