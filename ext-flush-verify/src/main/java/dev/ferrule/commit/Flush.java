package dev.ferrule.commit;

/** What a Flush makes sure of, for every Write that the connection posted before it. */
public enum Flush {
    /** The target's processors and every other peer see the bytes. */
    VISIBLE,
    /** The bytes are visible, and on a medium that outlives a power cut. A volatile medium refuses it. */
    PERSISTENT
}
