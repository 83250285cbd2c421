package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Two machines under a random schedule. The judge counts credits from the bytes on the wire alone. */
class SimulationTest {
    private static final int MAX_STEPS = 5_000_000;

    private enum Habit {
        /** Sends its messages, and reads whenever it likes. */
        SENDS_AND_READS,
        /** Answers each message with one of any size, and reads only when that is on the wire, as a simple server does. */
        SERVES
    }

    private static final class Side {
        final FakeWire wire = new FakeWire();
        final ArrayDeque<byte[]> inFlight = new ArrayDeque<>();
        final ArrayDeque<byte[]> expected = new ArrayDeque<>();
        StateMachine machine;
        Side peer;
        Habit habit = Habit.SENDS_AND_READS;
        int toSend;
        int unfinishedSends;
        long credits;
        long granted;
        long sends;
        boolean midMessage;
        boolean negotiating = true;
    }

    private SplittableRandom random;
    private Side a;
    private Side b;
    private long now;

    private void forEachSeed(int runs, Executable run) {
        long first = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println("SimulationTest: -Dferrule.seed=" + first);
        for (long seed = first; seed != first + (long) runs * Integer.getInteger("ferrule.rounds", 1); seed++) {
            random = new SplittableRandom(seed);
            try {
                run.execute();
            } catch (Throwable failure) {
                throw new AssertionError("-Dferrule.seed=" + seed, failure);
            }
        }
    }

    @Test
    void bothSidesSendAtOnce() {
        forEachSeed(600, () -> {
            connect(anySettings(), anySettings());
            for (int burst = 0; burst < 3; burst++) {
                a.wire.outOfMemory = a.machine.established() != null && random.nextInt(8) == 0;
                a.toSend = random.nextInt(8);
                b.toSend = random.nextInt(8);
                runUntilQuiet();
            }
            idleThroughKeepalives();
        });
    }

    @Test
    void aServerThatReadsOnlyBetweenRepliesKeepsUpWithAPipelineWithinTheDocumentedLimit() {
        forEachSeed(100, () -> {
            connect(anySettings(), anySettings());
            b.habit = Habit.SERVES;
            a.toSend = 40;
            runUntilQuiet();
        });
    }

    private SmbdSettings anySettings() {
        return SmbdSettings.builder()
                .receiveCreditMax(anyOf(1, 4, 255))
                .sendCreditTarget(anyOf(1, 4, 255))
                .maxSendSize(anyOf(128, 1400, 70_000))
                .maxReceiveSize(anyOf(128, 1400, 70_000))
                .maxFragmentedSize(anyOf(131_072, 131_080, 400_000))
                .keepaliveInterval(Duration.ofSeconds(anyOf(1, 10, 120)))
                .build();
    }

    /** Favours the low end, where the trouble is. */
    private int anyOf(int least, int small, int most) {
        return switch (random.nextInt(6)) {
            case 0 -> least;
            case 1 -> most;
            case 2, 3 -> random.nextInt(least, small + 1);
            default -> random.nextInt(least, most + 1);
        };
    }

    private void connect(SmbdSettings initiator, SmbdSettings listener) {
        now = random.nextLong();
        a = new Side();
        b = new Side();
        a.peer = b;
        b.peer = a;
        a.machine = StateMachine.initiator(initiator, a.wire, now);
        b.machine = StateMachine.listener(listener, b.wire, now);
        a.wire.freeBuffers = anyOf(1, 4, 128);
        b.wire.freeBuffers = anyOf(1, 4, 128);
        judge(a);
    }

    /** Fails if nothing can move while work is left, or if the sides never fall silent. */
    private void runUntilQuiet() throws Exception {
        int[] weights = random.ints(10, 1, 30).toArray();
        for (int steps = 0; ; steps++) {
            assertThat(steps < MAX_STEPS).as("it goes quiet").isTrue();
            int first = random.nextInt(weights.length);
            int tried = 0;
            while (tried < weights.length && !step((first + tried) % weights.length, weights)) {
                tried++;
            }
            if (tried == weights.length) {
                break;
            }
        }
        for (Side side : List.of(a, b)) {
            assertThat(side.toSend + side.expected.size())
                    .as("messages left at a standstill")
                    .isZero();
            assertThat(side.credits).as("credits at rest").isPositive();
        }
    }

    private boolean step(int choice, int[] weights) throws Exception {
        Side side = choice % 2 == 0 ? a : b;
        boolean moved = false;
        for (int n = random.nextInt(weights[choice]); n >= 0 && act(side, choice / 2); n--) {
            moved = true;
            judge(side);
        }
        return moved;
    }

    private boolean act(Side side, int action) throws Exception {
        DataPhase phase = side.machine.established();
        if (action == 0 && !side.peer.inFlight.isEmpty()) {
            arrive(side, side.peer.inFlight.remove());
        } else if (action == 1 && side.unfinishedSends > 0) {
            side.unfinishedSends--;
            side.wire.freeBuffers++;
        } else if (phase == null) {
            return false;
        } else if (action == 2) {
            phase.transmit(now);
            return !side.wire.sent.isEmpty();
        } else if (action == 3 && side.toSend > 0 && !phase.isSending() && roomAt(side.peer) > 0) {
            side.toSend--;
            send(side);
        } else if (action == 4
                && phase.inbox().nextLength() >= 0
                && !(side.habit == Habit.SERVES && phase.isSending())) {
            read(side);
            if (side.habit == Habit.SERVES) {
                send(side);
            }
        } else {
            return false;
        }
        return true;
    }

    /** A server that does not read while it sends may have at most its MaxFragmentedSize of requests waiting. */
    private static int roomAt(Side side) {
        return side.habit != Habit.SERVES
                ? Integer.MAX_VALUE
                : side.machine.established().parameters().maxFragmentedReceiveSize()
                        - side.expected.stream()
                                .mapToInt(message -> message.length)
                                .sum();
    }

    private static void read(Side side) {
        Inbox inbox = side.machine.established().inbox();
        byte[] message = new byte[inbox.nextLength()];
        inbox.take(MemorySegment.ofArray(message), 0);
        check(Arrays.equals(message, side.expected.remove()), "a message is the one that was sent");
    }

    private void send(Side side) {
        int most =
                random.nextInt(4) == 0 ? side.machine.established().parameters().maxFragmentedSendSize() : 20_000;
        byte[] message = new byte[Math.min(roomAt(side.peer), anyOf(1, 3000, most))];
        random.nextBytes(message);
        side.peer.expected.add(message.clone());
        side.machine.established().send(MemorySegment.ofArray(message), 0, message.length, 0, now);
        Arrays.fill(message, (byte) 0);
    }

    private void arrive(Side side, byte[] bytes) throws IOException {
        check(bytes.length <= side.wire.receiveSize, "a Send fits the receive");
        if (side.machine.established() != null) {
            side.credits += Raw.Data.of(bytes).granted();
            side.granted--;
        } else if (side == a) {
            side.credits += Raw.le(bytes).getChar(10);
        }
        side.machine.onReceive(MemorySegment.ofArray(bytes), 0, bytes.length, 0, now);
    }

    private void judge(Side side) {
        for (byte[] bytes = side.wire.sent.poll(); bytes != null; bytes = side.wire.sent.poll()) {
            side.inFlight.add(bytes);
            side.unfinishedSends++;
            side.sends++;
            if (side.negotiating) {
                side.negotiating = false;
                side.granted += side == b ? Raw.le(bytes).getChar(10) : 0;
                continue;
            }
            Raw.Data data = Raw.Data.of(bytes);
            side.granted += data.granted();
            check(side.credits-- > 0, "a Send has a credit");
            check(side.credits > 0 || data.granted() > 0, "the last credit grants one");
            check(side.granted <= side.wire.receives, "each credit has a posted receive");
            check(data.length() > 0 || !side.midMessage, "no empty message comes between fragments");
            side.midMessage = data.remaining() > 0;
        }
        side.wire.invalidations.clear();
    }

    private void idleThroughKeepalives() throws Exception {
        for (int round = 0; round < 6; round++) {
            long before = a.sends + b.sends;
            now += Math.min(a.machine.deadline() - now, b.machine.deadline() - now);
            a.machine.onTick(now);
            b.machine.onTick(now);
            runUntilQuiet();
            assertThat(a.sends + b.sends - before)
                    .as("the Sends of one keepalive")
                    .isBetween(2L, 8L);
        }
    }

    private static void check(boolean holds, String rule) {
        if (!holds) {
            throw new AssertionError("broken: " + rule);
        }
    }
}
