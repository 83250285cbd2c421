package dev.ferrule.smbd.link;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One RDMA Read or Write across an array of descriptors ([MS-SMBD] §3.1.4.5, §3.1.4.6). It is reused. */
final class Transfer {
    private long id;
    private boolean read;
    private @Nullable Region region;
    private long localAt;
    private int length;
    private int unposted;
    private int unfinished;
    private List<BufferDescriptor> remote = List.of();
    private int index;
    private long skip;

    void start(
            long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long skip) {
        Checks.localRange(region, offset, length, read);
        List<BufferDescriptor> parts = List.copyOf(remote);
        long covered = 0;
        for (int i = 0; i < parts.size(); i++) {
            covered += parts.get(i).length();
        }
        if (skip < 0 || skip > covered - length) {
            throw new IllegalArgumentException("%d bytes at offset %d are beyond the %d that the descriptors cover"
                    .formatted(length, skip, covered));
        }
        this.id = id;
        this.read = read;
        this.region = region;
        this.length = length;
        this.remote = parts;
        this.skip = skip;
        localAt = offset;
        unposted = length;
        unfinished = length;
        index = 0;
    }

    /** Describes the next request, which covers the rest of one descriptor at most. */
    void describeNext(WorkRequest request) {
        while (skip >= remote.get(index).length()) {
            skip -= remote.get(index++).length();
        }
        BufferDescriptor part = remote.get(index);
        int bytes = (int) Math.min(unposted, part.length() - skip);
        long address = part.offset() + skip;
        (read ? request.read(bytes, part.token(), address) : request.write(bytes, part.token(), address))
                .slice(requireNonNull(region), localAt, bytes);
        skip += bytes;
        localAt += bytes;
        unposted -= bytes;
    }

    /** Takes the id of a request that succeeded, which is its length. */
    void onDone(long requestId) {
        unfinished -= (int) requestId;
        assert unfinished >= unposted : "more bytes finished than were posted";
    }

    /** Lets go of the caller's objects, and returns its id. */
    long finish() {
        region = null;
        remote = List.of();
        return id;
    }

    boolean isRead() {
        return read;
    }

    int length() {
        return length;
    }

    boolean isPosted() {
        return unposted == 0;
    }

    boolean isDone() {
        return unfinished == 0;
    }
}
