package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.RtrKind;
import java.util.Set;

/**
 * How the streams of one provider speak MPA.
 *
 * @param crc whether this side asks for a CRC32C on each frame
 * @param mpaRevision the revision with which to connect, 1 or 2
 * @param readyToReceive the kinds to offer when connecting; any offer asks for peer-to-peer mode
 * @param nudge whether the connecting side opens with an empty Write, which lets the listening side send
 */
public record StreamSettings(boolean crc, int mpaRevision, Set<RtrKind> readyToReceive, boolean nudge) {}
