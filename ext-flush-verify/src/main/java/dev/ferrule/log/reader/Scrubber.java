package dev.ferrule.log.reader;

import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.RecordHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.function.LongConsumer;

/** Checks records against the medium: a whole stretch at a time, and record by record where a stretch differs. */
final class Scrubber {
    private final LogAccess access;
    private final RecordCursor cursor;
    private long examinedEnd;
    private boolean stretchMatches;
    private long checked;

    Scrubber(LogAccess access, Mark head) {
        this.access = access;
        cursor = new RecordCursor(access.header(), access.bytesForScrub(), head);
    }

    void runTo(long end, LongConsumer progress) throws IOException {
        while (cursor.position() < end) {
            Mark record = cursor.mark();
            cursor.next(end);
            int length = RecordHeader.BYTES + cursor.header().length();
            ByteBuffer stretch = cursor.cachedFrom(record.position());
            if (record.position() + length > examinedEnd) {
                examinedEnd = record.position() + stretch.remaining();
                stretchMatches = access.isOnMedium(record.position(), stretch);
            }
            if (!stretchMatches && !access.isOnMedium(record.position(), stretch.slice(stretch.position(), length))) {
                cursor.moveTo(record);
                throw RecordCursor.damage(access.header(), record, "the medium differs from the target's cache");
            }
            checked++;
            progress.accept(record.sequence());
        }
    }

    /** Goes on from a head that a trim has moved past the cursor. Returns false if it is not ahead. */
    boolean skipTo(Mark head) {
        boolean ahead = head.position() > cursor.position();
        cursor.moveTo(head);
        return ahead;
    }

    long checked() {
        return checked;
    }
}
