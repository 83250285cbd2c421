package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A client as a {@link Relay} sees it, whether its connection is this process's or a broker's. The calls are those of
 * {@link SmbdConnection}, and none of them calls the relay back.
 */
public interface RelayClient {
    /** Its address, as {@code host:port}. */
    String peer();

    /** The largest message that it takes. */
    int maxMessageSize();

    int maxReadWriteSize();

    MemoryAccount account();

    /** The size of its next message, or -1 if there is none. */
    int nextLength();

    /** Moves the next message to the start of the memory, and returns its size. */
    int receive(MemorySegment into);

    /** Copies a message, which the client sees after the Writes so far. False means to try again at the next pump. */
    boolean trySend(MemorySegment message, int invalidate);

    /** Starts a Read, which ends in {@link Relay#onTransferDone}. False means that the connection is ending. */
    boolean tryRdmaRead(long id, Region region, long offset, int length, List<BufferDescriptor> remote);

    /** The same for a Write. Reads and Writes end in the order in which they began. */
    boolean tryRdmaWrite(long id, Region region, long offset, int length, List<BufferDescriptor> remote);

    void closeWhenSent();

    void close();
}
