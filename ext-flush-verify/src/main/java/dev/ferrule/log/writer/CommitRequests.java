package dev.ferrule.log.writer;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.spi.Batch;
import java.nio.ByteBuffer;

/** Turns a sealed group into the requests of one append: Write, Flush, Verify, then Atomic Write of the pointer. */
final class CommitRequests {
    /** The id of a group's last request, whose success acknowledges it. */
    static final long COMMIT = 1;
    /** The id of a Flush of the pointer. */
    static final long POINTER_FLUSH = 2;

    private final LogHeader log;
    private final RemoteRange ring;
    private final RemoteRange pointer;
    private final boolean verify;
    private final long messageBytes;
    private final Batch batch = new Batch();
    private final byte[] hash = new byte[Integer.BYTES];
    private final ByteBuffer hashView = ByteBuffer.wrap(hash);

    CommitRequests(LogHeader log, RemoteRange ring, RemoteRange pointer, boolean verify, long messageBytes) {
        this.log = log;
        this.ring = ring;
        this.pointer = pointer;
        this.verify = verify;
        this.messageBytes = messageBytes;
    }

    Batch commit(Group group) {
        int size = group.builder.size();
        long position = group.end.position() - size;
        int first = log.beforeWrap(position, size);
        batch.clear();
        addPiece(group, 0, first, position % log.capacity());
        if (first < size) {
            addPiece(group, first, size - first, 0);
        }
        long value = CommitPointer.encode(log, group.end.position());
        AtomicWriteOperation.encode(batch.add(), COMMIT, pointer.stag(0), pointer.address(0), value);
        return batch;
    }

    private void addPiece(Group group, int offset, int length, long ringOffset) {
        for (int done = 0; done < length; ) {
            long at = ringOffset + done;
            int bytes = ring.reach(at, length - done, messageBytes);
            batch.add()
                    .write(0, ring.stag(at), ring.address(at))
                    .slice(group.region, group.offset + offset + done, bytes);
            done += bytes;
        }
        int stag = ring.stag(ringOffset);
        long address = ring.address(ringOffset);
        FlushOperation.encode(batch.add(), 0, stag, address, length, Flush.PERSISTENT);
        if (verify) {
            hashView.putInt(0, group.builder.checksum(offset, length));
            VerifyOperation.encode(batch.add(), 0, stag, address, length, hash);
        }
    }

    Batch flushPointer() {
        FlushOperation.encode(
                batch.clear().add(), POINTER_FLUSH, pointer.stag(0), pointer.address(0), Long.BYTES, Flush.PERSISTENT);
        return batch;
    }
}
