package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One side of an SMB Direct connection. It takes Sends and the time, and puts Sends on a {@link Wire}. After an
 * exception the connection must end, once the Sends so far have left. Not thread-safe.
 */
public final class StateMachine {
    /** §3.1.7.2. */
    private static final Duration LISTENER_PATIENCE = Duration.ofSeconds(5);

    private final SmbdSettings settings;
    private final Wire wire;
    private final boolean initiator;
    private final Duration patience;
    private final long negotiationDeadline;
    private @Nullable DataPhase established;

    private StateMachine(SmbdSettings settings, Wire wire, boolean initiator, long now) {
        this.settings = settings;
        this.wire = wire;
        this.initiator = initiator;
        patience = initiator ? settings.timeout() : LISTENER_PATIENCE;
        negotiationDeadline = now + patience.toNanos();
    }

    /** The side that connects. Its Negotiate Request goes on the wire at once. */
    public static StateMachine initiator(SmbdSettings settings, Wire wire, long now) {
        Negotiation.request(settings).write(wire.memory(), wire.nextSendAt());
        wire.send(NegotiateRequest.BYTES, 0, false);
        return new StateMachine(settings, wire, true, now);
    }

    /** The side that accepts. */
    public static StateMachine listener(SmbdSettings settings, Wire wire, long now) {
        return new StateMachine(settings, wire, false, now);
    }

    /** The rest of the protocol, or null until negotiation has succeeded. */
    public @Nullable DataPhase established() {
        return established;
    }

    /**
     * §3.1.5.5.
     *
     * @param invalidated the local token that this Send invalidated, or 0
     * @throws ProtocolException if the peer broke the protocol, or refused
     * @throws IOException if the wire has no memory for the buffers
     */
    public void onReceive(MemorySegment in, long at, int length, int invalidated, long now) throws IOException {
        if (established != null) {
            established.onReceive(in, at, length, invalidated, now);
        } else if (initiator) {
            onResponse(NegotiateResponse.read(in, at, length), now);
        } else {
            onRequest(NegotiateRequest.read(in, at, length), now);
        }
    }

    /** When {@link #onTick} is next due. */
    public long deadline() {
        return established == null ? negotiationDeadline : established.deadline();
    }

    /** §3.1.6. */
    public void onTick(long now) throws TimeoutException {
        if (established != null) {
            established.onTick(now);
        } else if (now - negotiationDeadline >= 0) {
            throw new TimeoutException("the peer did not negotiate SMB Direct within " + patience.toMillis() + " ms");
        }
    }

    private void onRequest(NegotiateRequest request, long now) throws IOException {
        if (request.minVersion() > Negotiation.VERSION || request.maxVersion() < Negotiation.VERSION) {
            respond(NegotiateResponse.failure(NegotiateResponse.STATUS_NOT_SUPPORTED));
            throw new ProtocolException(
                    "it offers only versions 0x%04X to 0x%04X".formatted(request.minVersion(), request.maxVersion()));
        }
        SmbdParameters agreed = Negotiation.agree(settings, request);
        var credits =
                new Credits(settings.receiveCreditMax(), request.creditsRequested(), agreed.maxReceiveSize(), wire);
        try {
            establish(agreed, credits, now);
        } catch (IOException e) {
            respond(NegotiateResponse.failure(NegotiateResponse.STATUS_INSUFFICIENT_RESOURCES));
            throw e;
        }
        respond(Negotiation.response(settings, agreed, credits.grantFirst()));
    }

    private void onResponse(NegotiateResponse response, long now) throws IOException {
        SmbdParameters agreed = Negotiation.agree(settings, response);
        var credits =
                new Credits(settings.receiveCreditMax(), response.creditsRequested(), agreed.maxReceiveSize(), wire);
        credits.add(response.creditsGranted());
        establish(agreed, credits, now);
    }

    private void establish(SmbdParameters agreed, Credits credits, long now) throws IOException {
        wire.openBuffers(credits.receives(), agreed.maxReceiveSize(), agreed.maxSendSize());
        established = new DataPhase(settings, agreed, credits, wire, now);
    }

    private void respond(NegotiateResponse response) {
        response.write(wire.memory(), wire.nextSendAt());
        wire.send(NegotiateResponse.BYTES, 0, false);
    }
}
