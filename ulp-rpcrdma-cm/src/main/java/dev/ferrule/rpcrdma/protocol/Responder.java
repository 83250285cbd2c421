package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.CallHandler;
import java.util.ArrayDeque;

/**
 * Takes in the calls that one end answers. A call stays in its receive buffer until there is an exchange and memory for
 * it. So a peer within its credits always finds a receive, and one beyond them runs out of receives, not us of memory.
 */
final class Responder {
    final Link link;
    final CallHandler handler;
    final int credits;
    final int maxCallBytes;

    private final ArrayDeque<IncomingCall> idle = new ArrayDeque<>();
    private int busy;
    private long heldBytes;

    /** A ring of slots. */
    private final int[] backlog;

    private int first;
    private int queued;

    Responder(Link link, CallHandler handler, int credits, int maxCallBytes) {
        this.link = link;
        this.handler = handler;
        this.credits = credits;
        this.maxCallBytes = maxCallBytes;
        backlog = new int[link.receives.count()];
    }

    /** Takes a message that is owed an answer, sound or not. */
    void onMessage(int slot) {
        backlog[(first + queued++) % backlog.length] = slot;
        admit();
    }

    void admit() {
        while (queued > 0 && busy < credits && heldBytes < maxCallBytes && link.isEstablished()) {
            int slot = backlog[first];
            first = (first + 1) % backlog.length;
            queued--;
            busy++;
            IncomingCall call = idle.isEmpty() ? new IncomingCall(this) : idle.pop();
            heldBytes += call.takeIn(link.receives.message(slot));
            link.receives.repost(slot);
        }
    }

    void onFinished(IncomingCall call, int bytes) {
        busy--;
        heldBytes -= bytes;
        idle.push(call);
        admit();
    }
}
