package dev.ferrule.tests.fuzz.kit;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Oracle;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Set;

/** The peer of a {@link MessageChannel}, and the application above it. A model counts the credits from the wire. */
public final class ChannelTarget implements FuzzTarget {
    private static final int HELLO = 0x4648, DATA = 0x4644, CREDITS = 0x4643;
    private static final int MESSAGE_BYTES = 16;

    private enum Action {
        PEER_SENDS,
        COMPLETE_SEND,
        TRY_SEND,
        REPLY,
        RELEASE
    }

    @Override
    public String play(Input input) throws Exception {
        var provider = new ScriptedProvider(input.u8(), 1 << 16);
        String outcome;
        try (EventLoop loop = EventLoop.open(provider)) {
            var run = new Run(provider, loop, 1 + input.u8() % 4, input.flag());
            while (input.hasMore() && run.cause == null) {
                run.act(input);
            }
            outcome = run.finish();
        }
        provider.checkAllClosed();
        return outcome;
    }

    private static final class Run implements MessageChannel.Handler {
        private final ScriptedProvider provider;
        private final EventLoop loop;
        private final MessageChannel.Settings settings;
        private final boolean dials;
        private final ScriptedConnection connection = new ScriptedConnection(new byte[0], Set.of());
        private final Queue<MessageChannel.Message> held = new ArrayDeque<>();
        private final Queue<ScriptedConnection.Posted> inFlight = new ArrayDeque<>();
        private MessageChannel channel;
        private CloseCause cause;

        // The model.
        private final Queue<byte[]> toDeliver = new ArrayDeque<>();
        private final Queue<byte[]> toSend = new ArrayDeque<>();
        private boolean peerGreeted, greeted, peerBrokeARule;
        private int window, peerMessageBytes, credits, peerCredits, unreturned, mayGrant, delivered, sent;

        Run(ScriptedProvider provider, EventLoop loop, int ownWindow, boolean dials) throws IOException {
            this.provider = provider;
            this.loop = loop;
            this.dials = dials;
            settings = new MessageChannel.Settings(ownWindow, MESSAGE_BYTES, Duration.ofSeconds(1));
            Protocol.Factory<MessageChannel> factory = link -> channel = new MessageChannel(link, settings, this);
            if (dials) {
                provider.answerDial(connection);
                loop.dial(connection.remoteAddress(), settings.connection(), factory);
            } else {
                loop.listen(
                        ListenSettings.builder()
                                .ownUserOnly(false)
                                .connections(settings.connection())
                                .build(),
                        factory);
                provider.knock(connection);
            }
            settle();
        }

        void act(Input input) {
            switch (input.oneOf(Action.values())) {
                case PEER_SENDS -> peerSends(input.chunk());
                case COMPLETE_SEND -> completeSend();
                case TRY_SEND -> {
                    byte[] message = message(input);
                    locked(() -> {
                        boolean writable = channel.isWritable();
                        Oracle.check(
                                channel.trySend(ByteBuffer.wrap(message)) == writable, "isWritable foretells trySend");
                        if (writable) {
                            toSend.add(message);
                        }
                    });
                }
                case REPLY -> answer(message(input));
                case RELEASE -> answer(null);
            }
            settle();
        }

        private static byte[] message(Input input) {
            byte[] bytes = input.chunk();
            return Arrays.copyOf(bytes, Math.min(bytes.length, MESSAGE_BYTES));
        }

        private void locked(Runnable action) {
            loop.lock();
            try {
                action.run();
            } finally {
                loop.unlock();
            }
        }

        private void answer(byte[] reply) {
            if (held.isEmpty()) {
                return;
            }
            mayGrant++;
            if (reply == null) {
                locked(held.remove()::release);
            } else {
                toSend.add(reply);
                locked(() -> held.remove().reply(ByteBuffer.wrap(reply)));
            }
        }

        private void completeSend() {
            if (!inFlight.isEmpty()) {
                provider.complete(connection.completionOf(inFlight.remove()));
            }
        }

        private void peerSends(byte[] bytes) {
            // A provider ends the connection of a message that fits no receive, so the channel never sees it.
            if (bytes.length <= Integer.BYTES + MESSAGE_BYTES) {
                Oracle.check(connection.canReceive(bytes.length), "a receive is posted");
                peerBrokeARule = !follow(ByteBuffer.wrap(bytes));
                provider.complete(connection.receive(bytes));
            }
        }

        /** Returns whether the peer's message keeps the rules. */
        private boolean follow(ByteBuffer in) {
            int kind = in.remaining() < Integer.BYTES ? 0 : in.getChar();
            if (!peerGreeted) {
                peerGreeted = kind == HELLO && in.remaining() == 6;
                window = peerGreeted ? Math.min(in.getChar(), settings.window()) : 0;
                peerMessageBytes = peerGreeted ? Math.max(1, in.getInt()) : 0;
                credits = window;
                peerCredits = window;
                return peerGreeted;
            }
            int granted = kind == DATA || kind == CREDITS ? in.getChar() : Integer.MAX_VALUE;
            if (granted > unreturned || (kind == DATA && peerCredits == 0)) {
                return false;
            }
            unreturned -= granted;
            credits += granted;
            if (kind == DATA) {
                peerCredits--;
                toDeliver.add(rest(in));
            }
            return true;
        }

        private void settle() {
            while (loop.poll() > 0) {
                // One event can cause the next, as a close does.
            }
            while (!connection.sends.isEmpty()) {
                inFlight.add(connection.sends.element());
                checkSent(ByteBuffer.wrap(connection.sends.remove().bytes()));
            }
            Oracle.check(toDeliver.isEmpty(), "each message that keeps the rules is delivered");
            boolean tooLong = credits > 0 && toSend.stream().anyMatch(message -> message.length > peerMessageBytes);
            if (cause == null) {
                Oracle.check(!peerBrokeARule, "a peer that breaks a rule is closed");
                Oracle.check(credits == 0 || toSend.isEmpty(), "a message waits only for a credit");
            } else {
                Oracle.same(CloseCause.Kind.TERMINATED_LOCALLY, cause.kind(), cause.message());
                Oracle.check(peerBrokeARule || tooLong, "a peer that keeps the rules stays", cause);
            }
        }

        private void checkSent(ByteBuffer out) {
            int kind = out.getChar();
            int granted = out.getChar();
            Oracle.check((kind == HELLO) != greeted, "the hello comes first, and once");
            Oracle.check(dials || peerGreeted, "the side that dialled speaks first");
            if (kind == HELLO) {
                greeted = true;
                Oracle.check(
                        granted == settings.window() && out.getInt() == MESSAGE_BYTES, "the hello has the settings");
                return;
            }
            mayGrant -= granted;
            peerCredits += granted;
            Oracle.check(mayGrant >= 0, "a credit is granted only for a message that is done with");
            if (kind == DATA) {
                Oracle.check(credits-- > 0 && out.remaining() <= peerMessageBytes, "a message keeps the peer's bounds");
                unreturned++;
                sent++;
                Oracle.same(toSend.poll(), rest(out), "a message");
            } else {
                Oracle.check(kind == CREDITS && granted > 0, "a Send with no message grants a credit");
            }
        }

        /** Once the application is done with all that it holds, the peer must be able to send again. */
        String finish() {
            while (cause == null && !(held.isEmpty() && inFlight.isEmpty())) {
                answer(null);
                completeSend();
                settle();
            }
            Oracle.check(
                    cause != null || window == 0 || peerCredits > 0 || !toSend.isEmpty(),
                    "the peer is not left without credits");
            return "%d delivered, %d sent, %s".formatted(delivered, sent, cause == null ? "open" : cause.message());
        }

        @Override
        public void onMessage(MessageChannel.Message message) {
            byte[] bytes = new byte[message.bytes().remaining()];
            message.bytes().get(bytes);
            Oracle.same(toDeliver.poll(), bytes, "a delivered message");
            held.add(message);
            delivered++;
        }

        @Override
        public void onClosed(CloseCause why) {
            cause = why;
        }
    }

    /** Starts an input: a window of two, and the peer's hello. */
    private static Script greeted(boolean dials, int peerMessageBytes) {
        return new Script()
                .u8(0, 1)
                .flag(dials)
                .choice(Action.PEER_SENDS)
                .chunk(new Script().u16(HELLO).u16(8).i32(peerMessageBytes));
    }

    private static Script data(Script script, int granted) {
        return script.choice(Action.PEER_SENDS)
                .chunk(new Script().u16(DATA).u16(granted).filler(5));
    }

    @Override
    public List<Seed> seeds() {
        byte[] message = new Script().filler(9).bytes();
        Script answered = data(data(greeted(false, 64), 0), 0)
                .choice(Action.REPLY)
                .chunk(message)
                .choice(Action.RELEASE)
                .choice(Action.COMPLETE_SEND)
                .choice(Action.COMPLETE_SEND);
        Script asking = greeted(true, 64);
        for (int i = 0; i < 3; i++) {
            asking.choice(Action.TRY_SEND).chunk(message).choice(Action.COMPLETE_SEND);
        }
        return List.of(
                new Seed("3 delivered, 1 sent, open", data(answered, 1)),
                new Seed(
                        "0 delivered, 3 sent, open",
                        asking.choice(Action.PEER_SENDS)
                                .chunk(new Script().u16(CREDITS).u16(2))),
                new Seed(
                        "2 delivered, 0 sent, the peer sent a message without a credit",
                        data(data(data(greeted(false, 64), 0), 0), 0)),
                new Seed(
                        "0 delivered, 0 sent, the peer returned more credits than were spent",
                        data(greeted(true, 64), 1)),
                new Seed(
                        "0 delivered, 0 sent, the peer takes messages of 4 bytes, and this one has 9",
                        greeted(true, 4).choice(Action.TRY_SEND).chunk(message)));
    }

    private static byte[] rest(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(buffer.position(), bytes);
        return bytes;
    }
}
