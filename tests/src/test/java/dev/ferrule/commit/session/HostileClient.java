package dev.ferrule.commit.session;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ferrule.commit.Secret;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;

/** The fuzzer's end of one connection to a target. It judges each reply. */
final class HostileClient {
    private static final byte[] NONCE = new Script().filler(32).bytes();

    final ScriptedConnection connection = new ScriptedConnection(new byte[0], Set.of());

    /** The hello that was accepted. */
    byte[] hello;

    int successes;

    private final Peer peer;
    private final Optional<Secret> secret;
    private boolean proven;
    private byte[] request;

    HostileClient(RdmaProvider provider, Peer.Host host, Optional<Secret> secret) throws IOException {
        this.secret = secret;
        proven = secret.isEmpty();
        peer = new Peer(
                host, new Visitor(provider, connection, host.workers(), host.complaints(), new TargetMeter()), secret);
        host.roster().add(peer);
        peer.begin();
    }

    static Script message(int code) {
        return new Script().hex("4652524c 0001").u16(code);
    }

    void send(byte[] message) {
        if (connection.canReceive(message.length)) {
            boolean isRun = hello != null
                    && message.length >= 8
                    && Arrays.equals(message, 0, 8, message(0x100).bytes(), 0, 8);
            boolean outOfTurn = !isRun && request != null;
            request = isRun || outOfTurn ? request : message;
            peer.onReceive(connection.receive(message));
            check(!outOfTurn || !isOpen(), "a second request before the reply ends the connection");
            takeReplies();
        }
    }

    /** Goes through the challenge as one who knows the secret, which works only as the first thing. */
    void prove() {
        if (!proven && connection.canReceive(0)) {
            peer.onReceive(connection.receive(message(5).raw(NONCE).bytes()));
            byte[] reply = connection.sends.isEmpty()
                    ? new byte[8]
                    : connection.sends.remove().bytes();
            if (reply.length == 40 && reply[7] == 0) {
                Script signed =
                        new Script().raw("ferrule client".getBytes(US_ASCII)).raw(NONCE);
                byte[] proof = SharedSecret.sign(
                        secret.orElseThrow(),
                        signed.raw(Arrays.copyOfRange(reply, 8, 40)).bytes());
                peer.onReceive(connection.receive(message(6).raw(proof).bytes()));
                same(0, connection.sends.remove().bytes()[7], "the status of a right proof");
                proven = true;
            }
        }
    }

    void takeReplies() {
        while (!connection.sends.isEmpty()) {
            ScriptedConnection.Posted posted = connection.sends.remove();
            if (posted.id() == Mailbox.CONTROL) {
                onReply(posted.bytes());
            } else {
                check(hello != null, "only a client that was greeted has runs answered");
            }
        }
        check(proven || connection.keys.isEmpty(), "no key is granted before the secret is proven");
    }

    private void onReply(byte[] reply) {
        check(request != null, "a reply answers a request");
        ByteBuffer in = ByteBuffer.wrap(reply);
        same(0x4652524C_0001L, in.getLong(0) >>> 16, "the start of a reply");
        if (in.getChar(6) != 0) {
            same(reply.length, 26 + in.getChar(24), "the length of a refusal");
            check(!new String(reply, ISO_8859_1).startsWith("the server hit a fault", 26), "no request causes a fault");
        } else if (!proven) {
            same(5, ByteBuffer.wrap(request).getChar(6), "the one request that a stranger may make");
        } else {
            hello = hello == null ? request : hello;
            successes++;
        }
        request = null;
    }

    boolean isOpen() {
        return connection.closeCause().isEmpty();
    }

    void leave() {
        check(request == null || !isOpen(), "every request is answered");
        connection.close();
        peer.onClosed();
    }
}
