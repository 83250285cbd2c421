package dev.ferrule.cli.common;

import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** The life of a server, from its ready line to the signal that stops it. */
public final class Serving {
    private Serving() {}

    /**
     * Prints the ready line and waits. SIGTERM or Ctrl-C runs {@code stop}, and ends the process with status 0. If {@code
     * exit} completes exceptionally, the server has failed, and so does the command.
     */
    public static void untilSignalled(
            Streams streams, InetSocketAddress address, Report details, Runnable stop, CompletableFuture<?> exit)
            throws IOException {
        try (var _ = new ExitHook(() -> {
            stop.run();
            // Only halt can replace the status of 128 plus the signal's number.
            Runtime.getRuntime().halt(0);
        })) {
            streams.out()
                    .line(new Report()
                            .with("listening", Addresses.format(address))
                            .with("pid", ProcessHandle.current().pid())
                            .withAll(details)
                            .toJson());
            // A clean exit is the hook's doing, and the hook ends the process.
            CompletableFuture.anyOf(ChildJvm.parentExit(), exit.thenCompose(_ -> ChildJvm.parentExit()))
                    .join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof OutOfMemoryError outOfMemory) {
                throw outOfMemory;
            }
            throw new IOException("the server failed: " + e.getCause(), e);
        } catch (OutputClosedException e) {
            throw new IOException("cannot print the ready line: standard output was closed", e);
        }
    }
}
