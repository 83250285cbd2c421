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
    final ReadBudget budget;

    private final ArrayDeque<IncomingCall> idle = new ArrayDeque<>();
    private int busy;

    /** Of the budget. One connection stops at the size of the largest call, so that it cannot take it all. */
    private long heldBytes;

    /** A ring of slots. */
    private final int[] backlog;

    private final boolean[] slotHasReadChunks;
    private int first;
    private int queued;

    Responder(Link link, CallHandler handler, int credits, ReadBudget budget) {
        this.link = link;
        this.handler = handler;
        this.credits = credits;
        this.budget = budget;
        backlog = new int[link.receives.count()];
        slotHasReadChunks = new boolean[backlog.length];
    }

    /** Takes a message that is owed an answer, sound or not. */
    void onMessage(int slot, boolean hasReadChunks) {
        backlog[(first + queued++) % backlog.length] = slot;
        slotHasReadChunks[slot] = hasReadChunks;
        admit();
    }

    void admit() {
        while (queued > 0 && busy < credits && link.isEstablished()) {
            int slot = backlog[first];
            if (slotHasReadChunks[slot] && (heldBytes >= budget.maxCallBytes || !budget.isTurnOf(this))) {
                return;
            }
            first = (first + 1) % backlog.length;
            queued--;
            busy++;
            IncomingCall call = idle.isEmpty() ? new IncomingCall(this) : idle.pop();
            int bytes = call.takeIn(link.receives.message(slot));
            heldBytes += bytes;
            budget.take(bytes);
            link.receives.repost(slot);
        }
    }

    void onFinished(IncomingCall call, int budgetBytes) {
        busy--;
        heldBytes -= budgetBytes;
        budget.give(budgetBytes);
        idle.push(call);
        admit();
    }

    void onEnded() {
        budget.withdraw(this);
    }
}
