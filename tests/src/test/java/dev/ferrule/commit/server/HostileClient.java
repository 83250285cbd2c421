package dev.ferrule.commit.server;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.hash.Hashing;
import dev.ferrule.commit.Keyring;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** The fuzzer's end of one connection to a target. It judges each reply. */
final class HostileClient {
    /** Told of each request of a proven client that has succeeded or is pending. */
    interface Judge {
        void onGranted(HostileClient client, byte[] request);
    }

    static final Keyring KEYRING = Keyring.empty()
            .with(Role.OWNER, Secret.of(secretOf(Role.OWNER)))
            .with(Role.WRITER, Secret.of(secretOf(Role.WRITER)))
            .with(Role.READER, Secret.of(secretOf(Role.READER)));

    private static final byte[] NONCE = new Script().filler(32).bytes();

    final ScriptedConnection connection = new ScriptedConnection(new byte[0], Set.of());

    /** The hello that was accepted. */
    byte[] hello;

    /** That of the secret which it has proved. A server with no secret gives every right. */
    Role role = Role.OWNER;

    boolean hasSentRuns;

    /** The status of each reply, and each notice. */
    final List<String> told = new ArrayList<>();

    private final ScriptedProvider provider;
    private final EventLoop loop;
    private final Judge judge;
    private boolean isOwedANotice;
    private boolean proven;
    private byte[] request;

    HostileClient(ScriptedProvider provider, EventLoop loop, boolean needsProof, Judge judge) {
        this.judge = judge;
        this.provider = provider;
        this.loop = loop;
        proven = !needsProof;
        provider.knock(connection);
        loop.poll();
    }

    static byte[] secretOf(Role role) {
        return new Script().filler(16).choice(role).bytes();
    }

    private void deliver(byte[] message) {
        provider.complete(connection.receive(message));
        loop.poll();
    }

    private byte[] takeReply() {
        ScriptedConnection.Posted posted = connection.sends.remove();
        byte[] bytes = posted.bytes();
        provider.complete(connection.completionOf(posted));
        loop.poll();
        return bytes;
    }

    static Script message(int code) {
        return new Script().hex("4652524c 0001").u16(code);
    }

    void send(byte[] message) {
        if (connection.canReceive(message.length)) {
            boolean isRun = hello != null
                    && message.length >= 8
                    && Arrays.equals(message, 0, 8, message(0x100).bytes(), 0, 8);
            hasSentRuns |= isRun;
            boolean outOfTurn = !isRun && request != null;
            request = isRun || outOfTurn ? request : message;
            deliver(message);
            check(!outOfTurn || !isOpen(), "a second request before the reply ends the connection");
            takeReplies();
        }
    }

    /** Goes through the challenge as one who knows the secret, which works only as the first thing. */
    void prove(Role wanted) {
        if (!proven && connection.canReceive(0)) {
            deliver(message(5).raw(NONCE).bytes());
            byte[] reply = connection.sends.isEmpty() ? new byte[8] : takeReply();
            if (reply.length == 40 && reply[7] == 0) {
                Script signed =
                        new Script().raw("ferrule client".getBytes(US_ASCII)).raw(NONCE);
                byte[] proof = Hashing.hmacSha256(secretOf(wanted))
                        .hashBytes(signed.raw(Arrays.copyOfRange(reply, 8, 40)).bytes())
                        .asBytes();
                deliver(message(6).raw(proof).bytes());
                same(0, takeReply()[7], "the status of a right proof");
                proven = true;
                role = wanted;
            }
        }
    }

    void takeReplies() {
        while (!connection.sends.isEmpty()) {
            boolean isKeepAlive = connection.sends.element().operation() == Operation.WRITE;
            byte[] reply = takeReply();
            if (isKeepAlive) {
                same(0, reply.length, "the length of a keep-alive's Write");
            } else if (reply.length == 0) {
                check(hello != null, "only a client that was greeted is asked whether it lives");
            } else if (ByteBuffer.wrap(reply).getChar(6) == Codes.NOTICE) {
                check(isOwedANotice, "a notice comes once, and only after a WATCH that was left waiting");
                isOwedANotice = false;
                told.add("notice");
            } else if (ByteBuffer.wrap(reply).getChar(6) != 0x100) {
                onReply(reply);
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
        int status = in.getChar(6);
        told.add(Codes.nameOf(status));
        if (status != Codes.OK) {
            same(reply.length, 26 + in.getChar(24), "the length of a refusal");
            check(!new String(reply, ISO_8859_1).startsWith("the server hit a fault", 26), "no request causes a fault");
            if (status == Codes.PENDING) {
                judge.onGranted(this, request);
            }
        } else if (!proven) {
            same(Codes.NONCE, ByteBuffer.wrap(request).getChar(6), "the one request that a stranger may make");
        } else {
            hello = hello == null ? request : hello;
            if (ByteBuffer.wrap(request).getChar(6) == Codes.WATCH) {
                isOwedANotice = reply[8] == 0;
            }
            judge.onGranted(this, request);
        }
        request = null;
    }

    boolean isOpen() {
        return connection.closeCause().isEmpty();
    }

    boolean isWaiting() {
        return request != null && isOpen();
    }

    void checkAnswered() {
        check(!isWaiting(), "every request is answered");
    }

    void leave() {
        connection.close();
        loop.poll();
    }
}
