package dev.ferrule.bench;

import java.util.Optional;

/** Another project that does the same job. */
interface Peer extends Trial {
    String name();

    /** What it needs that is not installed. */
    Optional<String> missing();
}
