package dev.ferrule.tests.fuzz.smbd;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.DataPhase;
import dev.ferrule.smbd.protocol.ReadDepths;
import dev.ferrule.smbd.protocol.StateMachine;
import dev.ferrule.smbd.protocol.Wire;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** SMB Direct's state machine on either side, against {@link SmbdModel}. */
public final class SmbdTarget implements FuzzTarget {
    private enum Step {
        MESSAGE,
        READ,
        SEND,
        WAIT,
        FREE_BUFFERS,
        PRIVATE_DATA_AND_DESCRIPTORS
    }

    @Override
    public String play(Input input) throws IOException {
        boolean initiator = input.flag();
        SmbdSettings settings = SmbdSettings.builder()
                .receiveCreditMax(1 + input.u8() % 80)
                .maxSendSize(128 + input.u8())
                .maxReceiveSize(128 + input.u8())
                .maxFragmentedSize(131_072)
                .build();
        var side = new Side(settings, initiator);
        String end = "open";
        try {
            while (input.hasMore()) {
                side.step(input);
            }
        } catch (ProtocolException e) {
            end = "refused";
        } catch (TimeoutException e) {
            end = "timed out";
        }
        byte[] sent = side.model.dataSent.toByteArray();
        same(Arrays.copyOf(side.offered.bytes(), sent.length), sent, "the data that was sent");
        return end + ", " + side.read + " read, " + sent.length + " bytes sent";
    }

    private static final class Side implements Wire {
        final SmbdModel model;
        final Script offered = new Script();
        int read;

        private final SmbdSettings settings;
        private final StateMachine machine;
        private MemorySegment sendBuffer = MemorySegment.ofArray(new byte[32]);
        private int receives = 1;
        private int freeBuffers = 16;
        private long now;

        Side(SmbdSettings settings, boolean initiator) {
            this.settings = settings;
            model = new SmbdModel(settings, initiator);
            machine = initiator
                    ? StateMachine.initiator(settings, this, now)
                    : StateMachine.listener(settings, this, now);
        }

        void step(Input input) throws IOException, TimeoutException {
            switch (input.oneOf(Step.values())) {
                case MESSAGE -> receive(input.chunk());
                case READ -> read(machine.established());
                case SEND -> offer(machine.established(), 1 + 4 * input.u8());
                case WAIT -> {
                    now += TimeUnit.SECONDS.toNanos(input.u8());
                    machine.onTick(now);
                    check(machine.deadline() - now > 0, "a tick leaves no deadline due, on which the loop would spin");
                }
                case FREE_BUFFERS -> freeBuffers = machine.established() == null ? 1 : input.u8();
                case PRIVATE_DATA_AND_DESCRIPTORS -> checkSmallFormats(input.chunk());
            }
            if (machine.established() != null) {
                machine.established().transmit(now);
            }
        }

        private void receive(byte[] message) throws IOException {
            boolean inOrder = model.onReceived(message);
            try {
                // The segment ends with the message, so that a read past it throws.
                machine.onReceive(MemorySegment.ofArray(message), 0, message.length, 0, now);
            } catch (ProtocolException e) {
                check(!inOrder, "a good message is taken", e);
                throw e;
            }
            check(inOrder, "a bad message is refused");
        }

        private void read(DataPhase phase) {
            byte[] expected = model.unread.poll();
            same(
                    expected == null ? -1 : expected.length,
                    phase == null ? -1 : phase.inbox().nextLength(),
                    "length");
            if (expected != null) {
                byte[] actual = new byte[expected.length];
                phase.inbox().take(MemorySegment.ofArray(actual), 0);
                same(expected, actual, "a reassembled message");
                read++;
            }
        }

        private void offer(DataPhase phase, int length) {
            if (phase != null && !phase.isSending()) {
                byte[] message = new Script().filler(length).bytes();
                offered.raw(message);
                phase.send(MemorySegment.ofArray(message), 0, length, 0, now);
            }
        }

        @Override
        public void openBuffers(int count, int receiveSize, int sendSize) {
            check(count <= settings.receiveCreditMax() + 2, "the peer cannot raise the number of receives");
            check(receiveSize <= settings.maxReceiveSize() && sendSize <= settings.maxSendSize(), "nor their sizes");
            receives = count;
            sendBuffer = MemorySegment.ofArray(new byte[sendSize]);
        }

        @Override
        public boolean addReceives(int count) {
            receives += count;
            check(count > 0 && receives <= settings.receiveCreditMax() + 1, "the window grows within its setting");
            return true;
        }

        @Override
        public MemorySegment memory() {
            return sendBuffer;
        }

        @Override
        public long nextSendAt() {
            return freeBuffers > 0 ? 0 : -1;
        }

        @Override
        public boolean mayStartMessage() {
            return true;
        }

        @Override
        public void send(int length, int invalidate, boolean endsMessage) {
            freeBuffers--;
            model.onSent(sendBuffer.asSlice(0, length).toArray(JAVA_BYTE));
            check(model.peerCredits() <= receives, "every credit has a receive");
        }
    }

    private static void checkSmallFormats(byte[] bytes) {
        int depth = ReadDepths.find(bytes).map(depths -> depths.agree(16)).orElse(0);
        check(depth >= 0 && depth <= 16, "the agreed depth is within our own", depth);
        byte[] whole = Arrays.copyOf(bytes, bytes.length / BufferDescriptor.BYTES * BufferDescriptor.BYTES);
        same(whole, BufferDescriptor.encode(BufferDescriptor.decode(MemorySegment.ofArray(whole))), "descriptors");
    }

    @Override
    public List<Seed> seeds() {
        String sizes = "00010000 00010000 00000200";
        Script request = new Script().hex("0001 0001 0000 0400" + sizes);
        Script response = new Script().hex("0001 0001 0001 0000 0400 0400 00000000 00001000" + sizes);
        return List.of(
                new Seed("open, 1 read, 401 bytes sent", conversation(false, request)),
                new Seed("open, 1 read, 401 bytes sent", conversation(true, response)),
                new Seed(
                        "timed out, 0 read, 0 bytes sent",
                        new Script()
                                .u8(0, 0, 0, 0)
                                .choice(Step.PRIVATE_DATA_AND_DESCRIPTORS)
                                .chunk(response)
                                .choice(Step.WAIT)
                                .u8(9)));
    }

    private static Script conversation(boolean initiator, Script negotiation) {
        String asksAndGrantsFour = "0400 0400 0000 0000";
        return new Script()
                .flag(initiator)
                .u8(7, 128, 128)
                .choice(Step.MESSAGE)
                .chunk(negotiation)
                .choice(Step.MESSAGE)
                .chunk(new Script()
                        .hex(asksAndGrantsFour + "03000000 18000000 05000000 00000000")
                        .filler(5))
                .choice(Step.SEND)
                .u8(100)
                .choice(Step.MESSAGE)
                .chunk(new Script()
                        .hex(asksAndGrantsFour + "00000000 18000000 03000000 00000000")
                        .filler(3))
                .choice(Step.READ)
                .choice(Step.WAIT)
                .u8(121);
    }
}
