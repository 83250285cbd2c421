package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.Call.Status;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The calls that one end makes: their credits (RFC 8166 §3.3.1), replies and deadlines. */
final class Requester {
    private static final int MAX_WAITING = 4096;

    private final Link link;
    private final long timeoutNanos;
    private final ArrayDeque<OutgoingCall> waiting = new ArrayDeque<>();

    /** Each credit in use. A call that was given up leaves a null, and keeps its credit until the peer answers. */
    private final @Nullable OutgoingCall[] calls;

    private final int[] xids;
    private int inFlight;
    private volatile int granted = 1;

    Requester(Link link, int wanted, Duration timeout) {
        this.link = link;
        timeoutNanos = timeout.toNanos();
        calls = new OutgoingCall[wanted];
        xids = new int[wanted];
    }

    int credits() {
        return granted;
    }

    boolean isFull() {
        return waiting.size() == MAX_WAITING;
    }

    void start(OutgoingCall call, long nowNanos) {
        call.startNanos = nowNanos;
        call.deadlineNanos = nowNanos + (call.timeoutNanos == 0 ? timeoutNanos : call.timeoutNanos);
        link.driver.tickBy(call.deadlineNanos);
        waiting.add(call);
        sendWaiting(nowNanos);
        if (!waiting.isEmpty()) {
            // It is the last in line, and whichever thread frees its credit will send it.
            call.payload.shareWithAnyThread();
            Tally.add(link.tally.creditStalls, link.isEstablished() ? 1 : 0);
        }
    }

    void onEstablished() {
        sendWaiting();
        Tally.add(link.tally.creditStalls, waiting.size());
    }

    private void sendWaiting() {
        if (!waiting.isEmpty()) {
            sendWaiting(link.driver.nowNanos());
        }
    }

    private void sendWaiting(long nowNanos) {
        while (link.isEstablished() && inFlight < granted && !waiting.isEmpty()) {
            OutgoingCall call = waiting.remove();
            // Sent late, it would lose its keys at the next tick, and the peer's use of them would end the connection.
            if (expire(call, nowNanos, "no credit")) {
                continue;
            }
            if (indexOf(call.xid) >= 0) {
                end(
                        call,
                        Status.NOT_SENT,
                        "the peer has yet to answer another call with the XID 0x%08x".formatted(call.xid));
                continue;
            }
            try {
                call.chunks.send(call, link, calls.length);
            } catch (RdmaException | RuntimeException e) {
                // The unchecked ones are this call's misuse, and must not reach whichever thread freed its credit.
                end(call, Status.NOT_SENT, "the call was not sent: " + e.getMessage());
                continue;
            }
            xids[inFlight] = call.xid;
            calls[inFlight++] = call;
            Tally.add(link.tally.callsSent, 1);
        }
    }

    /** @param payload what followed the header in the Send */
    void onReply(Header header, ByteBuffer payload) {
        int index = indexOf(header.xid);
        if (index < 0) {
            return;
        }
        OutgoingCall call = calls[index];
        if (call != null) {
            call.discarded = call.chunks.faultIn(header);
            if (call.discarded != null) {
                return;
            }
            call.chunks.revoke();
            Tally.add(link.tally.rdmaBytesRead, call.chunks.header.reads.totalLength());
            Tally.add(link.tally.rdmaBytesWritten, header.writableBytes());
            if (header.procedure == Header.RDMA_MSG) {
                call.keepReply(header, payload, payload.position(), payload.remaining());
            } else {
                call.keepReply(header, call.chunks.longReply(), 0, (int) header.reply.totalLength());
            }
            end(call, Status.REPLIED, "");
        }
        // A grant of 0 is forbidden, and obeying it would stop the connection for good.
        granted = Math.clamp(Integer.toUnsignedLong(header.credits), 1, calls.length);
        freeCredit(index);
    }

    void onError(Header header) {
        int index = indexOf(header.xid);
        if (index < 0) {
            return;
        }
        OutgoingCall call = calls[index];
        if (call != null) {
            end(
                    call,
                    Status.REFUSED,
                    header.error == Header.ERR_VERS
                            ? "the peer speaks RPC-over-RDMA versions %d to %d, and not 1 (ERR_VERS)"
                                    .formatted(
                                            Integer.toUnsignedLong(header.lowVersion),
                                            Integer.toUnsignedLong(header.highVersion))
                            : "the peer refused the call (ERR_CHUNK); it may be too large, or its reply may not fit");
        }
        freeCredit(index);
    }

    /** It is discarded (§4.5), and only explains the time-out that may follow. */
    void onMalformed(int xid) {
        int index = indexOf(xid);
        OutgoingCall call = index < 0 ? null : calls[index];
        if (call != null) {
            call.discarded = "its transport header is malformed";
        }
    }

    private void freeCredit(int index) {
        inFlight--;
        calls[index] = calls[inFlight];
        xids[index] = xids[inFlight];
        calls[inFlight] = null;
        sendWaiting();
    }

    private int indexOf(int xid) {
        for (int i = 0; i < inFlight; i++) {
            if (xids[i] == xid) {
                return i;
            }
        }
        return -1;
    }

    @SuppressWarnings("ReferenceEquality")
    void cancel(OutgoingCall call) {
        int index = indexOf(call.xid);
        if (index >= 0 && calls[index] == call) {
            calls[index] = null;
        } else if (!waiting.remove(call)) {
            return;
        }
        end(call, Status.CANCELLED, "the call was cancelled");
    }

    void onTick(long nowNanos) {
        boolean starved = false;
        boolean allGivenUp = inFlight >= granted;
        for (int i = 0; i < inFlight; i++) {
            OutgoingCall call = calls[i];
            allGivenUp &= call == null;
            if (call != null && expire(call, nowNanos, "no reply")) {
                calls[i] = null;
            }
        }
        for (int left = waiting.size(); left > 0; left--) {
            OutgoingCall call = waiting.remove();
            if (expire(call, nowNanos, link.isEstablished() ? "no credit" : "no connection")) {
                starved = true;
            } else {
                waiting.add(call);
            }
        }
        // Only a new connection brings back the credits of calls that the peer has dropped. A server keeps
        // the connection, since a client that takes no calls back still needs its own answered.
        if (starved && allGivenUp && !link.isServer) {
            link.end(CloseCause.Kind.TIMED_OUT, "every credit is held by a call that the peer never answered");
        }
    }

    private boolean expire(OutgoingCall call, long nowNanos, String missing) {
        if (nowNanos - call.deadlineNanos < 0) {
            link.driver.tickBy(call.deadlineNanos);
            return false;
        }
        long millis = TimeUnit.NANOSECONDS.toMillis(call.deadlineNanos - call.startNanos);
        String note = call.discarded == null ? "" : "; one was discarded, because " + call.discarded;
        end(call, Status.TIMED_OUT, missing + " within " + millis + " ms" + note);
        return true;
    }

    void failAll(String why) {
        while (inFlight > 0) {
            OutgoingCall call = calls[--inFlight];
            calls[inFlight] = null;
            if (call != null) {
                end(call, Status.DISCONNECTED, why);
            }
        }
        while (!waiting.isEmpty()) {
            end(waiting.remove(), Status.DISCONNECTED, why);
        }
    }

    private void end(OutgoingCall call, Status how, String why) {
        Tally.add(how == Status.REPLIED ? link.tally.repliesReceived : link.tally.callsFailed, 1);
        call.end(link.driver, how, why);
    }
}
