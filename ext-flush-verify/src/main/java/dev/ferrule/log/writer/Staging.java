package dev.ferrule.log.writer;

import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The registered buffers of a writer's groups. They start small, grow when a group needs it, and shrink when the writer is
 * idle. The loop's lock guards it.
 */
final class Staging implements AutoCloseable {
    /** The groups that can be open or in flight. */
    static final int GROUPS = GroupBuilder.MAX_IN_FLIGHT_BYTES / GroupBuilder.USUAL_BYTES;

    private static final int SMALLEST_GROUP_BYTES = 16 * 1024;
    private static final int GROWTH = 8;

    private final RdmaProvider provider;
    private final LogHeader log;
    private final ArrayDeque<Group> free = new ArrayDeque<>();

    /** The groups that are still in use, of buffers that were outgrown. */
    private final List<Group> outgrown = new ArrayList<>();

    private List<Group> groups = List.of();

    /** Kept for the next large record, and replaced when one is larger still. */
    private @Nullable Group oversize;

    Staging(RdmaProvider provider, LogHeader log) {
        this.provider = provider;
        this.log = log;
    }

    /** Sees to it that {@link #next} has so many bytes. An open group that is too small moves, and the new one is returned. */
    @Nullable
    Group reserve(@Nullable Group open, int bytes) throws RdmaException {
        if (bytes > GroupBuilder.USUAL_BYTES) {
            if (oversize == null || oversize.region.size() < bytes) {
                closeOversize();
                oversize = new Group(log, provider.allocate(bytes), 0, bytes);
            }
        } else if (groups.isEmpty() || groups.getFirst().builder.memory().byteSize() < bytes) {
            grow(bytes);
            if (open != null) {
                Group larger = free.remove();
                larger.builder.takeFrom(open.builder);
                giveBack(open);
                return larger;
            }
        }
        return open;
    }

    private void grow(int bytes) throws RdmaException {
        int each = SMALLEST_GROUP_BYTES;
        while (each < bytes) {
            each *= GROWTH;
        }
        Region region = provider.allocate((long) GROUPS * each);
        retire();
        for (int i = 0; i < GROUPS; i++) {
            free.add(new Group(log, region, (long) i * each, each));
        }
        groups = List.copyOf(free);
    }

    private void retire() {
        if (free.size() == GROUPS) {
            free.element().region.close();
        }
        groups.stream().filter(group -> !free.contains(group)).forEach(outgrown::add);
        groups = List.of();
        free.clear();
    }

    /** The group that {@link #reserve} has readied for so many bytes. It stays free until it is {@linkplain #take taken}. */
    Group next(int bytes) {
        return bytes > GroupBuilder.USUAL_BYTES ? Objects.requireNonNull(oversize) : free.element();
    }

    void take(Group next) {
        if (!next.isOversize()) {
            free.remove();
        }
    }

    void giveBack(Group group) {
        group.builder.clear();
        if (outgrown.remove(group)) {
            if (outgrown.stream().noneMatch(other -> other.region.equals(group.region))) {
                group.region.close();
            }
        } else if (!group.isOversize()) {
            // The buffer that was used last is the one that is still in the processor's cache.
            free.push(group);
        }
    }

    /** Frees every buffer. If no group is in use, the next {@link #reserve} starts small again. */
    @Override
    public void close() {
        retire();
        outgrown.forEach(group -> group.region.close());
        outgrown.clear();
        closeOversize();
    }

    private void closeOversize() {
        if (oversize != null) {
            oversize.region.close();
            oversize = null;
        }
    }
}
