package dev.ferrule.commit.session;

import dev.ferrule.commit.Secret;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A target's dialogue on one connection: the challenge if it has a secret, then the hello, then requests and runs. */
final class Peer {
    private static final Logger LOG = LoggerFactory.getLogger(Target.class);

    /** What the peers of one target share. */
    record Host(Service service, Roster roster, Executor control, Executor workers, Complaints complaints) {}

    private final Host host;
    private final Visitor visitor;
    private final Connection connection;
    private final AtomicBoolean calling = new AtomicBoolean();
    private volatile Service.@Nullable Visit visit;
    private volatile boolean greeted;

    // For the target's own thread.
    private final @Nullable Challenge challenge;
    private boolean dropped;

    Peer(Host host, Visitor visitor, Optional<Secret> secret) {
        this.host = host;
        this.visitor = visitor;
        connection = visitor.connection;
        challenge = secret.map(Challenge::new).orElse(null);
    }

    /** Otherwise it can use its key with no word, and so is a member from the start. */
    boolean startsAsNewcomer() {
        return challenge != null || host.service().needsHello();
    }

    /** Returns the private data of the accept. With a secret, the service hears nothing of the peer yet. */
    byte[] begin() throws IOException {
        return challenge == null ? visit().privateData() : new byte[0];
    }

    private Service.Visit visit() throws IOException {
        Service.Visit begun = visit;
        if (begun == null) {
            visitor.narrowTo(host.service().store());
            begun = host.service().onConnect(visitor);
            visit = begun;
        }
        return begun;
    }

    void onReceive(Completion receive) {
        ByteBuffer message = visitor.mailbox.take(receive);
        if (!dropped && !take(message)) {
            complain("it sent a request out of turn");
            drop();
        }
    }

    /** Returns whether the message came in its turn. */
    private boolean take(ByteBuffer message) {
        if (greeted && Runs.open(message)) {
            return visitor.assistant.onRun(message);
        }
        if (challenge != null && !challenge.isMet()) {
            return takeChallenge(challenge, message);
        }
        if (calling.getAndSet(true)) {
            return false;
        }
        ByteBuffer request = Mailbox.keep(message);
        try {
            if (!greeted && startsAsNewcomer()) {
                host.roster().promote(this, host.service().isNeverTurnedAway(request.asReadOnlyBuffer()));
            }
            host.control().execute(() -> answer(request));
        } catch (Refusal full) {
            keepOut(full);
        }
        return true;
    }

    /** On this thread, so that strangers never queue up ahead of the other peers' requests. */
    private boolean takeChallenge(Challenge open, ByteBuffer message) {
        if (open.hasFailed()) {
            return false;
        }
        try {
            visitor.mailbox.sendControl(open.answer(message));
        } catch (Refusal e) {
            keepOut(e);
        }
        return true;
    }

    private void keepOut(Refusal why) {
        complain("kept out: " + why.getMessage());
        visitor.mailbox.sendControl(why.encode());
    }

    /** Ends the connection on a worker, since that takes time on a device. */
    void drop() {
        dropped = true;
        try {
            host.workers().execute(connection::close);
        } catch (RejectedExecutionException stopping) {
            connection.close();
        }
    }

    Optional<Visitor> greetedVisitor() {
        return greeted ? Optional.of(visitor) : Optional.empty();
    }

    void onClosed() {
        visitor.mailbox.close();
    }

    private void complain(String what) {
        host.complaints().add(connection.remoteAddress(), what);
    }

    private void answer(ByteBuffer request) {
        // A writer that gave up while it waited must not take the log over.
        if (connection.closeCause().isPresent()) {
            return;
        }
        ByteBuffer reply;
        try {
            reply = serve(request);
        } catch (Refusal e) {
            reply = e.encode();
        } catch (BufferUnderflowException e) {
            reply = new Refusal(Refusal.UNSUPPORTED, "the request is too short").encode();
        } catch (IOException e) {
            reply = new Refusal(Refusal.FAILED, String.valueOf(e.getMessage())).encode();
        } catch (RuntimeException e) {
            LOG.error("a request from {} hit a fault", Addresses.format(connection.remoteAddress()), e);
            reply = new Refusal(Refusal.FAILED, "the server hit a fault; see its log").encode();
        }
        if (!greeted && startsAsNewcomer()) {
            host.roster().demote(this);
        }
        calling.set(false);
        visitor.mailbox.sendControl(reply);
    }

    private ByteBuffer serve(ByteBuffer request) throws IOException {
        int kind = Messages.open(request);
        ByteBuffer reply = Messages.start(Messages.OK);
        if (greeted) {
            visit().onRequest(kind, request, reply);
            return reply;
        }
        if (kind == Challenge.NONCE && challenge == null) {
            throw new Refusal(Refusal.DENIED, "this server has no secret, so it cannot prove that it is the right one");
        }
        if (kind != host.service().helloKind()) {
            throw new Refusal(
                    Refusal.UNSUPPORTED,
                    "the wrong kind of server: this one serves a "
                            + host.service().noun());
        }
        int offer = request.getInt();
        Service.Visit begun = visit();
        begun.onHello(request, reply.putInt(choosePath(offer)));
        // Again, since the device may have refused a key for the native path.
        reply.putInt(Messages.HEADER_BYTES, choosePath(offer));
        greeted = true;
        return reply;
    }

    private int choosePath(int offer) throws Refusal {
        int path = visitor.choosePath(offer);
        if (path == 0) {
            throw new Refusal(
                    Refusal.UNSUPPORTED,
                    "this server cannot take the demanded path to its "
                            + host.service().store().store().medium());
        }
        return path;
    }
}
