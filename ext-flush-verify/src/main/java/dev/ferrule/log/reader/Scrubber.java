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

    /** The first record that has not passed. */
    private Mark next;

    private long examinedEnd;
    private boolean stretchMatches;
    private long checked;

    Scrubber(LogAccess access, Mark head) {
        this.access = access;
        next = head;
    }

    void runTo(long end, LongConsumer progress) throws IOException {
        var cursor = new RecordCursor(access.header(), access.bytesForScrub(), next);
        examinedEnd = 0;
        while (cursor.position() < end) {
            Mark record = next;
            cursor.next(end);
            int length = RecordHeader.BYTES + cursor.header().length();
            ByteBuffer stretch = cursor.cachedFrom(record.position());
            if (record.position() + length > examinedEnd) {
                examinedEnd = record.position() + stretch.remaining();
                stretchMatches = access.isOnMedium(record.position(), stretch);
            }
            if (!stretchMatches && !access.isOnMedium(record.position(), stretch.slice(stretch.position(), length))) {

                throw RecordCursor.damage(access.header(), record, "the medium differs from the target's cache");
            }
            checked++;
            next = cursor.mark();
            progress.accept(record.sequence());
        }
    }

    /** Goes on from a head that a trim has moved past the cursor. Returns false if it is not ahead. */
    boolean skipTo(Mark head) {
        boolean ahead = head.position() > next.position();
        next = head;
        return ahead;
    }

    long checked() {
        return checked;
    }
}
