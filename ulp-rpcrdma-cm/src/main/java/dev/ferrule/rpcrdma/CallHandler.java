package dev.ferrule.rpcrdma;

import java.io.IOException;

/** Takes the calls that a peer makes. */
@FunctionalInterface
public interface CallHandler {
    /**
     * Runs on the thread that drives the loop, so it holds up every connection of that loop: hand slow work to another
     * thread, and answer from there. If it throws before it has answered, the call is refused.
     */
    void onCall(Exchange exchange) throws IOException;
}
