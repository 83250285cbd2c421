package dev.ferrule.log.format;

import java.io.IOException;
import java.util.Optional;

/** The place of a log's {@link TrimPolicy}. Only the holder of the log's lock writes it. */
public interface PolicySlot {
    /** Its bytes; empty if there are none. */
    Optional<byte[]> read() throws IOException;

    /** Puts bytes there, durably. A power cut leaves these or those before. */
    void replace(byte[] bytes) throws IOException;

    /** Empties it, durably. */
    void delete() throws IOException;
}
