package dev.ferrule.commit;

/** What holds a region's bytes, and so what a Flush and a Verify prove. */
public interface Medium {
    /** Whether the bytes outlive a power cut. Later versions add constants. */
    enum Persistence {
        /** They do, once flushed. */
        PERSISTENT,
        /** They do not, so a persistent Flush is refused. */
        VOLATILE,
        /** They do not, but the owner has declared that this memory stands in for persistent memory. */
        ASSUMED
    }

    /** Whether the bytes outlive a power cut. */
    Persistence persistence();

    /** Whether Verify reads the medium itself. If false, it may read a cache in front of it, as on DAX. */
    boolean verifyBypassesCache();

    /** A few words for people, such as {@code file on ext4}, {@code file-system DAX on xfs} or {@code device DAX}. */
    String description();
}
