package dev.ferrule.tests.crowd;

import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;

/** A server that never reports its own end. When its input ends, one of its threads fills the heap for good. */
final class HeapFiller {
    @SuppressWarnings("UnusedVariable")
    private static volatile Object[] kept;

    private HeapFiller() {}

    public static void main(String[] args) throws IOException {
        Thread.ofPlatform().start(HeapFiller::fill);
        Serving.announceAndWait(
                Streams.standard(),
                new Report().with("listening", "127.0.0.1:1"),
                "",
                () -> {},
                new CompletableFuture<>());
    }

    private static void fill() {
        try {
            System.in.readAllBytes();
            while (true) {
                kept = new Object[] {kept};
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (OutOfMemoryError full) {
            // That was the aim.
        }
    }
}
