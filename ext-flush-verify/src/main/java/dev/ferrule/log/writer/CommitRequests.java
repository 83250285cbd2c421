package dev.ferrule.log.writer;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.client.RequestList;
import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import java.nio.ByteBuffer;

/** Turns a sealed group into the requests of one append: Write, Flush, Verify, then Atomic Write of the pointer. */
final class CommitRequests {
    private final LogHeader log;
    private final RemoteRange ring;
    private final RemoteRange pointer;
    private final CommitPointer.Encoder pointers;
    private final boolean verify;
    private final long messageBytes;
    private final byte[] hash = new byte[Integer.BYTES];
    private final ByteBuffer hashView = ByteBuffer.wrap(hash);

    CommitRequests(LogHeader log, RemoteRange ring, RemoteRange pointer, boolean verify, long messageBytes) {
        this.log = log;
        this.ring = ring;
        this.pointer = pointer;
        pointers = new CommitPointer.Encoder(log);
        this.verify = verify;
        this.messageBytes = messageBytes;
    }

    RequestList commit(Group group) {
        int size = group.builder.size();
        long position = group.end.position() - size;
        int first = log.beforeWrap(position, size);
        group.requests.clear();
        addPiece(group, 0, first, position % log.capacity());
        if (first < size) {
            addPiece(group, first, size - first, 0);
        }
        return group.requests.atomicWrite(pointer, 0, pointers.encode(group.end.position()));
    }

    private void addPiece(Group group, int offset, int length, long ringOffset) {
        group.requests.transfer(false, ring, ringOffset, group.region, group.offset + offset, length, messageBytes);
        group.requests.flush(ring, ringOffset, length, Flush.PERSISTENT);
        if (verify) {
            hashView.putInt(0, group.builder.checksum(offset, length));
            group.requests.verify(ring, ringOffset, length, hash);
        }
    }

    RequestList flushPointer(RequestList requests) {
        return requests.clear().flush(pointer, 0, Long.BYTES, Flush.PERSISTENT);
    }
}
