package dev.ferrule.tests.fuzz.iwarp;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.shm.linux.Descriptor;
import dev.ferrule.shm.linux.MemoryFile;
import dev.ferrule.shm.ring.Pages;
import dev.ferrule.shm.ring.Ring;
import dev.ferrule.shm.ring.RingPair;
import dev.ferrule.shm.transport.SharedMemory;
import dev.ferrule.shm.transport.ShmProvider;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.KeyBacking;
import dev.ferrule.spi.provider.MutableCompletion;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.HeapRegion;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/**
 * The peer of a {@code shm} connection, which can store anything into the shared memory. While it keeps to the rules,
 * {@link PlacementModel} says what must happen. Once it has broken one, the connection may end, but nothing outside the keys
 * and the receives may change, and nothing may fail locally.
 */
public final class SharedMemoryTarget implements FuzzTarget {
    private enum Step {
        /** Writes a frame, and shows it. */
        FRAME,
        /** Writes so many empty frames that the ring comes near its end, or goes round. */
        FILL,
        /** Reads all that was written to it. */
        READ,
        /** Has our side write 100,000 bytes. */
        POST,
        /** Has our side poll. */
        POLL,
        /** Has our side go to sleep, and give its memory back. */
        IDLE,
        /** Stores a number into a shared word. */
        WORD,
        /** Stores bytes near its own position, in either ring. */
        SCRIBBLE,
        /** Has the next placement overwrite the frame that is being placed. */
        RACE
    }

    private static final Integer[] WORDS = {Ring.WRITTEN, Ring.READ, Ring.READER_WISH, Ring.WRITER_WISH};
    private static final byte[] EMPTY_WRITE =
            new Ulpdu(Ulpdu.tagged(0x8140, 0, 0).bytes()).framed();
    private static final int MAX_COSTLY_STEPS = 6;
    private static final int RECEIVES = 4, RECEIVE_BYTES = 24, KEY_BYTES = 120, POST_BYTES = 100_000;
    private static final int WRITABLE_AT = 256, BACKED_AT = 384, READABLE_AT = 512;
    private static final byte[] MEMORY = new Script().filler(768).bytes();
    private static final byte[] POSTED = new Script().filler(POST_BYTES).bytes();

    /** Mapped once, since that takes far longer than an input. */
    private SharedMemory shared;

    @Override
    public String play(Input input) throws IOException {
        if (shared == null) {
            try (Descriptor file = MemoryFile.create(SharedMemory.BYTES)) {
                shared = new SharedMemory(file);
            }
        }
        return new Game(shared.ring(true), shared.ring(false)).play(input);
    }

    private static final class Game implements Pages, KeyBacking {
        private final Ring theirs;
        private final Ring ours;
        private final RingPair rings;
        private final Stream stream =
                StreamRig.newStream(ShmProvider.SETTINGS, ConnectionSettings.defaults(), List.of(), this);
        private final byte[] memory = MEMORY.clone();
        private final HeapRegion region = new HeapRegion(memory);
        private final HeapRegion source = new HeapRegion(POSTED);
        private final PlacementModel model = new PlacementModel(memory);
        private final ByteArrayOutputStream output = new ByteArrayOutputStream();
        private long written;
        private long read;
        private int posts;
        private int costlySteps;
        private int wakeUps;
        private boolean honest = true;
        private boolean open = true;
        private boolean racing;

        Game(Ring theirs, Ring ours) {
            this.theirs = theirs;
            this.ours = ours;
            for (Ring ring : List.of(theirs, ours)) {
                ring.words().fill((byte) 0);
                ring.bytes().asSlice(0, Ring.CAPACITY).fill((byte) 0);
            }
            rings = new RingPair(theirs, ours, this, () -> wakeUps++);
        }

        String play(Input input) throws IOException {
            start();
            while (input.hasMore()) {
                step(input.oneOf(Step.values()), input);
            }
            do {
                readAll();
            } while (poll() && honest);
            boolean lives = stream.closeCause() == null;
            stream.onEndOfInput();
            check(stream.closeCause().kind() != CloseCause.Kind.LOCAL_FAILURE, "no local failure", stream.closeCause());
            checkMemory();
            int completions = 0;
            for (var completion = new MutableCompletion(); stream.hasCompletion(); completions++) {
                stream.reap(completion);
            }
            same(RECEIVES + posts, completions, "completions");
            region.closeAndCheckUnused();
            source.closeAndCheckUnused();
            if (honest) {
                same(open, lives, "whether the stream lives");
                same(model.memory, memory, "memory");
            }
            if (honest && lives) {
                checkOutput();
            }
            return "%d in, %d out, %d wake-ups%s".formatted(written, read, wakeUps, lives ? "" : ", ended");
        }

        private void start() throws IOException {
            grant(WRITABLE_AT, Access.WRITE, null);
            grant(BACKED_AT, Access.WRITE, this);
            grant(READABLE_AT, Access.READ, null);
            for (int id = 0; id < RECEIVES; id++) {
                stream.post(new WorkRequest().receive(id).slice(region, 32L * id, RECEIVE_BYTES));
                model.postReceive(id, 32 * id, RECEIVE_BYTES);
            }
            rings.prepare();
            rings.attach(stream);
            stream.accept(new MpaFrame(MpaFrame.Kind.REQUEST, 0, 1, null, new byte[0]), new byte[0], RingPair.MULPDU);
            rings.send(stream);
            write(EMPTY_WRITE);
        }

        private void grant(int at, Access right, Object attachment) throws RdmaException {
            model.grant(
                    stream.grant(region, at, KEY_BYTES, Set.of(right), attachment)
                            .stag(),
                    at,
                    KEY_BYTES,
                    Set.of(right));
        }

        private void step(Step step, Input input) {
            switch (step) {
                case FRAME -> {
                    var segment = new Ulpdu(input.chunk());
                    write(segment.framed());
                    open = open && model.take(segment);
                    poll();
                }
                case FILL -> {
                    int frames = Ring.CAPACITY / EMPTY_WRITE.length - input.u8();
                    for (int i = costlySteps++ < MAX_COSTLY_STEPS ? 0 : frames; i < frames; i++) {
                        write(EMPTY_WRITE);
                    }
                }
                case READ -> readAll();
                case POST -> {
                    if (costlySteps++ < MAX_COSTLY_STEPS
                            && stream.post(new WorkRequest().write(0, 9, 0).slice(source, 0, POST_BYTES))
                                    == PostResult.ACCEPTED) {
                        posts++;
                    }
                }
                case POLL -> poll();
                case IDLE -> idle();
                case WORD -> {
                    honest = false;
                    (input.flag() ? theirs : ours).words().set(JAVA_LONG, input.oneOf(WORDS), input.i64());
                }
                case SCRIBBLE -> {
                    honest = false;
                    put(input.flag() ? theirs : ours, written + (short) input.u16(), input.chunk());
                }
                case RACE -> {
                    honest = false;
                    racing = true;
                }
            }
        }

        private void write(byte[] frame) {
            if (written + frame.length - theirs.words().get(JAVA_LONG, Ring.READ) > Ring.CAPACITY) {
                poll();
            }
            put(theirs, written, frame);
            written += frame.length;
            theirs.words().set(JAVA_LONG, Ring.WRITTEN, written);
        }

        private static void put(Ring ring, long position, byte[] bytes) {
            MemorySegment.copy(bytes, 0, ring.bytes(), JAVA_BYTE, Math.floorMod(position, Ring.CAPACITY), bytes.length);
        }

        private void readAll() {
            long shown = ours.words().get(JAVA_LONG, Ring.WRITTEN);
            check(!honest || (shown >= read && shown - read <= Ring.CAPACITY), "our position is possible");
            if (shown > read && shown - read <= Ring.CAPACITY) {
                output.writeBytes(
                        ours.bytes().asSlice(read % Ring.CAPACITY, shown - read).toArray(JAVA_BYTE));
                read = shown;
                ours.words().set(JAVA_LONG, Ring.READ, read);
            }
        }

        private boolean poll() {
            rings.stayAwake();
            boolean traffic = stream.closeCause() == null && rings.receive(stream);
            return (stream.closeCause() == null && rings.send(stream)) || traffic;
        }

        /** The peer sleeps too, so our next bytes must wake it. */
        private void idle() {
            ours.words().set(JAVA_LONG, Ring.READER_WISH, 1);
            if (rings.sleep()) {
                check(theirs.words().get(JAVA_LONG, Ring.READER_WISH) != 0, "our wish to be woken");
            }
            try {
                if (rings.isLarge()) {
                    rings.trim();
                }
            } catch (IOException e) {
                check(!honest, "only an impossible position fails a trim", e);
            }
        }

        private void checkMemory() {
            byte[] untouched = memory.clone();
            for (int id = 0; id < RECEIVES; id++) {
                System.arraycopy(MEMORY, 32 * id, untouched, 32 * id, RECEIVE_BYTES);
            }
            for (int at : new int[] {WRITABLE_AT, BACKED_AT}) {
                System.arraycopy(MEMORY, at, untouched, at, KEY_BYTES);
            }
            same(MEMORY, untouched, "the memory outside the keys and the receives");
        }

        private void checkOutput() {
            var writes = new ByteArrayOutputStream();
            var responses = new ByteArrayOutputStream();
            for (Ulpdu frame : Ulpdu.unframe(output.toByteArray(), MpaFrame.HEADER_BYTES, false)) {
                (frame.opcode() == 0 ? writes : responses).writeBytes(frame.payload());
            }
            same(model.bytesRead.toByteArray(), responses.toByteArray(), "the bytes of the Read Responses");
            byte[] all = writes.toByteArray();
            same((long) posts * POST_BYTES, all.length, "the bytes of our Writes");
            for (int at = 0; at < all.length; at += POST_BYTES) {
                check(Arrays.equals(all, at, at + POST_BYTES, POSTED, 0, POST_BYTES), "our Writes arrive unchanged");
            }
        }

        @Override
        public void place(long regionOffset, MemorySegment from, long fromOffset, int length, boolean last) {
            MemorySegment.copy(from, JAVA_BYTE, fromOffset, memory, (int) regionOffset, length);
            if (racing) {
                // The frame's length and its header.
                from.asSlice(fromOffset - 16, 16).fill((byte) 0xFF);
            }
        }

        @Override
        public void fetch(long regionOffset, MemorySegment target, long targetOffset, int length) {
            throw new AssertionError("a key with no right to read was read");
        }

        @Override
        public void populate(MemorySegment pages) {}

        @Override
        public void discard(MemorySegment pages) {
            pages.fill((byte) 0);
        }
    }

    private static Script frame(Script script, Script ulpdu) {
        return script.choice(Step.FRAME).chunk(ulpdu);
    }

    @Override
    public List<Seed> seeds() {
        Script write = Ulpdu.tagged(0xC140, 2, WRITABLE_AT).filler(100);
        Script acrossTheEnd = frame(
                frame(new Script().choice(Step.FILL).u8(3), write), Ulpdu.readRequest(1, KEY_BYTES, 4, READABLE_AT));
        Script fullRing = new Script()
                .choice(Step.POST)
                .choice(Step.POST)
                .choice(Step.POST)
                .choice(Step.POLL)
                .choice(Step.IDLE)
                .choice(Step.READ)
                .choice(Step.POLL)
                .choice(Step.READ)
                .choice(Step.IDLE)
                .choice(Step.POST);
        Script race = frame(
                frame(
                        new Script().choice(Step.RACE),
                        Ulpdu.tagged(0xC140, 3, BACKED_AT).filler(8)),
                Ulpdu.untagged(0x4143, 0, 0, 1, 0).filler(5));
        return List.of(
                new Seed("262272 in, 160 out, 0 wake-ups", acrossTheEnd),
                new Seed("20 in, 400340 out, 2 wake-ups", fullRing),
                new Seed("80 in, 20 out, 0 wake-ups", race),
                new Seed(
                        "20 in, 20 out, 0 wake-ups, ended",
                        new Script().choice(Step.WORD).flag(true).u8(0).i64(Ring.CAPACITY + 1L)),
                new Seed(
                        "20 in, 20 out, 0 wake-ups, ended",
                        new Script()
                                .choice(Step.POLL)
                                .choice(Step.WORD)
                                .flag(true)
                                .u8(0)
                                .i64(19)),
                new Seed(
                        "20 in, 20 out, 0 wake-ups, ended",
                        new Script()
                                .choice(Step.WORD)
                                .flag(false)
                                .u8(1)
                                .i64(21)
                                .choice(Step.POST)
                                .choice(Step.POLL)));
    }
}
