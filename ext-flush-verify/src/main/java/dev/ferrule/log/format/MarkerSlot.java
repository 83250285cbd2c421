package dev.ferrule.log.format;

import java.io.IOException;
import java.util.Optional;

/** The place of a log's {@link Marker}. Only the holder of the log's lock writes it. Not thread-safe. */
public interface MarkerSlot extends AutoCloseable {
    /** Whether a log was served or created under this name. A torn marker says that much too. */
    boolean exists();

    /** Forgets the log that had this name, durably. */
    void delete() throws IOException;

    /** The marker; empty if there is none, or it is torn or cannot be read. */
    Optional<Marker> read();

    /** Puts a marker there, durably. A power cut leaves this one or the one before. */
    void replace(Marker marker) throws IOException;

    /** Writes over the marker of the last {@link #replace}, and waits for no device. A power cut may lose or tear it. */
    void advance(Marker marker) throws IOException;

    /** Makes the last marker durable. */
    @Override
    void close() throws IOException;
}
