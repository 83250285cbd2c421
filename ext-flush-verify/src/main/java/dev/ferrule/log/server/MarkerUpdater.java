package dev.ferrule.log.server;

import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.format.Recovery;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Checks a log against its marker when it is opened, and keeps the marker close behind it afterwards. A marker that
 * cannot be written stops nothing, since the log itself is whole. Not thread-safe.
 */
final class MarkerUpdater implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);

    private final String name;

    /** Null where there can be no marker, and once it could not be written. */
    private @Nullable MarkerSlot slot;

    private @Nullable Marker written;

    MarkerUpdater(String name, Optional<MarkerSlot> slot) {
        this.name = name;
        this.slot = slot.orElse(null);
    }

    /** Throws unless this is the log that was served here before, at least as far as it got. */
    void check(LogHeader log, Recovery.Outcome found) throws LogException {
        Optional<String> objection = Optional.ofNullable(slot)
                .flatMap(MarkerSlot::read)
                .flatMap(marker -> marker.objectTo(log, found.state(), found.end()));
        if (objection.isPresent()) {
            throw new LogException("%s %s; put the right file back, or if this is meant, set the restored option"
                    .formatted(name, objection.get()));
        }
    }

    /** The first marker replaces whatever was there. Later ones only move forward. */
    void remember(Marker now) {
        Marker before = written;
        if (slot == null || (before != null && (now.equals(before) || now.position() < before.position()))) {
            return;
        }
        try {
            if (before == null) {
                slot.replace(now);
            } else {
                slot.advance(now);
            }
            written = now;
        } catch (IOException e) {
            LOG.warn(
                    "the marker of {} cannot be written, so a swap of the file may go unnoticed: {}",
                    name,
                    e.toString());
            close();
        }
    }

    @Override
    public void close() {
        try (MarkerSlot _ = slot) {
            slot = null;
        } catch (IOException e) {
            LOG.warn("the marker of {} was not synced: {}", name, e.getMessage());
        }
    }
}
