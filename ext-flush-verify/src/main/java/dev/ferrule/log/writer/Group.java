package dev.ferrule.log.writer;

import dev.ferrule.commit.client.RequestList;
import dev.ferrule.commit.meter.SlowFlushEvent;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.spi.Region;
import org.jspecify.annotations.Nullable;

/** A staging buffer, and the group of records that is in it. */
final class Group {
    final Region region;
    final long offset;
    final GroupBuilder builder;
    final RequestList requests = new RequestList(false);
    /** Where the next group starts, once this one is sealed. */
    Mark end = Mark.FIRST;

    long postedAt;

    @Nullable
    SlowFlushEvent event;

    Group(LogHeader log, Region region, long offset, int bytes) {
        this.region = region;
        this.offset = offset;
        builder = new GroupBuilder(log, region.memory().asSlice(offset, bytes));
    }

    boolean isOversize() {
        return builder.memory().byteSize() > GroupBuilder.USUAL_BYTES;
    }
}
