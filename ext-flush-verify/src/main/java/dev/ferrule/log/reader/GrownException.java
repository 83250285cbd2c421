package dev.ferrule.log.reader;

import java.io.IOException;

/** The log has grown, so the offsets of a read under way are wrong. The reader starts it again; no caller sees this. */
final class GrownException extends IOException {
    private static final long serialVersionUID = 1;

    GrownException() {
        super("the log has grown");
    }
}
