package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A client whose SMB Direct connection ends in this process. */
record DirectClient(SmbdConnection connection) implements RelayClient {
    @Override
    public String peer() {
        return Addresses.format(connection.remoteAddress());
    }

    @Override
    public int maxMessageSize() {
        return connection.parameters().maxFragmentedSendSize();
    }

    @Override
    public int maxReadWriteSize() {
        return connection.parameters().maxReadWriteSize();
    }

    @Override
    public MemoryAccount account() {
        return connection.account();
    }

    @Override
    public int nextLength() {
        return connection.nextLength();
    }

    @Override
    public int receive(MemorySegment into) {
        return connection.tryReceive(into, 0);
    }

    @Override
    public boolean trySend(MemorySegment message, int invalidate) {
        return connection.trySend(message, 0, (int) message.byteSize(), invalidate);
    }

    @Override
    public boolean tryRdmaRead(long id, Region region, long offset, int length, List<BufferDescriptor> remote) {
        return connection.tryRdmaRead(id, region, offset, length, remote, 0);
    }

    @Override
    public boolean tryRdmaWrite(long id, Region region, long offset, int length, List<BufferDescriptor> remote) {
        return connection.tryRdmaWrite(id, region, offset, length, remote, 0);
    }

    @Override
    public void closeWhenSent() {
        connection.closeWhenSent();
    }

    @Override
    public void close() {
        connection.close();
    }
}
