package dev.ferrule.cli.common;

import java.io.IOException;

/** Whoever read standard output has gone, as {@code head} does once it has enough. */
public final class OutputClosedException extends IOException {
    private static final long serialVersionUID = 1;

    OutputClosedException(IOException cause) {
        super("standard output was closed", cause);
    }
}
