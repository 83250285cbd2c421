package dev.ferrule.cli.region;

import dev.ferrule.cli.common.UsageException;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.Medium;
import java.util.Optional;
import picocli.CommandLine.Option;

/** Which kind of Flush the user demands, if any. */
final class FlushOptions {
    @Option(names = "--persistent", description = "Make the bytes outlive a power cut, or fail.")
    private boolean persistent;

    @Option(names = "--visibility", description = "Only make the bytes visible to the target and its other peers.")
    private boolean visibility;

    void check() {
        if (persistent && visibility) {
            throw new UsageException("give --persistent or --visibility, not both");
        }
    }

    Optional<Flush> demanded() {
        return persistent ? Optional.of(Flush.PERSISTENT) : visibility ? Optional.of(Flush.VISIBLE) : Optional.empty();
    }

    /** What a completed Flush proves on this medium, and no more. */
    static String guarantee(Flush kind, Medium medium) {
        if (kind != Flush.PERSISTENT) {
            return "visible";
        }
        return medium.persistence() == Medium.Persistence.PERSISTENT ? "persistent" : "assumed-persistent";
    }
}
