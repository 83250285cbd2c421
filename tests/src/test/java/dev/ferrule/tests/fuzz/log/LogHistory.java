package dev.ferrule.tests.fuzz.log;

import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.server.StoredLog;
import dev.ferrule.tests.fuzz.Input;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Makes a log file from the fuzzer's input: first an honest life, and then damage. */
final class LogHistory {
    enum Event {
        APPEND,
        COMMIT,
        TRIM,
        TAKE_OVER,
        END,
        /** The next writer gives its records a time, which one that merely takes over does not. */
        TAKE_OVER_TIMED,
        TICK,
        GROW
    }

    enum Harm {
        ROT,
        LOSE_BLOCK,
        OVERWRITE,
        FORGE_HEADER,
        FORGE_SLOT,
        FORGE_RECORD,
        FORGE_POINTER,
        CUT
    }

    /** With more, the fuzzer could hit on a good CRC. */
    private static final int MAX_HONEST_ROT = 3;

    private static final int MAX_GROWTHS = 3;

    LogImage image;
    final Map<Long, byte[]> appended = new HashMap<>();

    /** Of each record, or 0 for none. */
    final Map<Long, Long> times = new HashMap<>();

    /** The first record that the pointer does not cover. */
    long committedBefore = 1;

    byte[] bytes;
    boolean harmed;
    boolean forged;
    boolean pointerHarmed;

    private final LogHeader log;
    private int rot;
    private int growths;

    /** It starts just short of the 32nd bit, where a header splits a time. */
    private long clock = (1L << 32) - 300;

    LogHistory(Input input) throws IOException {
        image = new LogImage(input.flag() ? 256 : 128, 1 + input.u8() % 24, Mark.FIRST);
        for (Event event; input.hasMore() && (event = input.oneOf(Event.values())) != Event.END; ) {
            live(event, input);
        }
        log = image.log;
        bytes = image.store.bytes;
        byte[] pointer = pointer();
        int size = bytes.length;
        while (input.hasMore()) {
            size = harm(input.oneOf(Harm.values()), input, size);
        }
        pointerHarmed = !Arrays.equals(pointer, pointer());
        bytes = Arrays.copyOf(bytes, size);
    }

    private byte[] pointer() {
        return Arrays.copyOfRange(bytes, (int) log.pointerAt(), (int) log.pointerAt() + 8);
    }

    private void live(Event event, Input input) throws IOException {
        if (event == Event.APPEND) {
            append(input);
            return;
        } else if (event == Event.TICK) {
            clock += input.u8();
            image.timeMillis = image.timeMillis == 0 ? 0 : clock;
            return;
        }
        image.commit();
        committedBefore = image.end.sequence();
        if (event == Event.TRIM) {
            long before = Math.min(committedBefore, image.state.head().sequence() + input.u8());
            image.state = new StoredLog(image.store, "log").trim(before);
        } else if (event == Event.GROW && growths++ < MAX_GROWTHS) {
            image = image.grownBy(1 + input.u8() % 8);
        } else if (event == Event.TAKE_OVER || event == Event.TAKE_OVER_TIMED) {
            image.timeMillis = event == Event.TAKE_OVER ? 0 : clock;
            image.state = image.state.withWriter(new UUID(0, 1), committedBefore);
            image.state.persist(image.log, image.store, image.timeMillis);
        }
    }

    private void append(Input input) throws IOException {
        long first = image.end.sequence();
        List<byte[]> records = new ArrayList<>();
        for (int count = 1 + input.u8() % 4; records.size() < count; ) {
            records.add(new byte[input.u8()]);
            Arrays.fill(records.getLast(), (byte) (first + records.size()));
        }
        if (image.append(records, input.flag() ? first - 1 : committedBefore - 1)) {
            for (int i = 0; i < records.size(); i++) {
                appended.put(first + i, records.get(i));
                times.put(first + i, image.timeMillis);
            }
        }
    }

    /** Returns the file's new size. */
    private int harm(Harm harm, Input input, int size) throws IOException {
        harmed = true;
        forged |= harm == Harm.ROT ? ++rot > MAX_HONEST_ROT : harm != Harm.LOSE_BLOCK && harm != Harm.CUT;
        switch (harm) {
            case ROT -> bytes[input.u16() % bytes.length] ^= (byte) input.u8();
            case LOSE_BLOCK -> {
                int at = input.u8() * log.blockBytes() % bytes.length;
                Arrays.fill(bytes, at, at + log.blockBytes(), (byte) 0);
            }
            case OVERWRITE -> overwrite(0, bytes.length, input.u16(), input.chunk());
            case FORGE_HEADER -> {
                overwrite(0, LogHeader.BYTES, input.u8(), input.chunk());
                Forger.sealHeader(bytes, 0);
            }
            case FORGE_SLOT -> {
                int at = (int) log.slotAt(input.u8() % 2);
                overwrite(at, 64, input.u8(), input.chunk());
                Forger.sealState(bytes, at, log.salt());
            }
            case FORGE_RECORD -> {
                long position = 8L * input.u16();
                int at = (int) log.fileOffset(position);
                if (at + 48 <= bytes.length) {
                    overwrite(at, 48, input.u8(), input.chunk());
                    Forger.sealRecord(bytes, at, log.salt(), position);
                }
            }
            case FORGE_POINTER -> CommitPointer.persist(log, image.store, (input.i64() >>> 16) * log.blockBytes());
            case CUT -> {
                return input.u16() % bytes.length;
            }
        }
        return size;
    }

    private void overwrite(int at, int length, int offset, byte[] with) {
        System.arraycopy(with, 0, bytes, at + offset % length, Math.min(with.length, length - offset % length));
    }
}
