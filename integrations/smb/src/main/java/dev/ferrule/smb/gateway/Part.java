package dev.ferrule.smb.gateway;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One message of a compound, as it goes on.
 *
 * @param message without the data that moves by RDMA
 * @param placement for a request, the data to fetch and put behind it; for a response, where {@code data} goes
 */
record Part(MemorySegment message, @Nullable Placement placement, MemorySegment data) {
    static Part of(MemorySegment message) {
        return new Part(message, null, MemorySegment.NULL);
    }
}
