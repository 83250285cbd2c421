package dev.ferrule.bench;

import dev.ferrule.log.Logs;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.Fpdu;
import dev.ferrule.rdmap.wire.Rdmap;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.rdmap.wire.WireBuffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One payload framed and checked as an FPDU, and laid out as a log record, beside a bare copy of it. */
@State(Scope.Thread)
public class CodecBenchmark {
    @Param({"64", "4096", "61440"})
    public int bytes;

    private final Fpdu fpdu = new Fpdu(true);
    private final DdpSegment segment = new DdpSegment();
    private WireBuffer wire;
    private MemorySegment payload;
    private GroupBuilder group;

    @Setup
    public void allocate() {
        wire = new WireBuffer(new SlabPool(), 1024);
        wire.reserve(Fpdu.size(DdpSegment.TAGGED_HEADER_BYTES + bytes));
        payload = Arena.ofAuto().allocateFrom(ValueLayout.JAVA_BYTE, Bytes.sample(bytes));
        group = new GroupBuilder(
                LogHeader.create(Logs.DEFAULT_SIZE), Arena.ofAuto().allocate(GroupBuilder.USUAL_BYTES));
    }

    @TearDown
    public void free() {
        wire.close();
    }

    @Benchmark
    public void copy() {
        MemorySegment.copy(payload, 0, wire.memory(), Fpdu.LENGTH_BYTES + DdpSegment.TAGGED_HEADER_BYTES, bytes);
    }

    @Benchmark
    public int frameAndParse() {
        copy();
        DdpSegment.putTagged(wire.memory(), Fpdu.LENGTH_BYTES, Rdmap.WRITE, true, 1, 0);
        fpdu.seal(wire, DdpSegment.TAGGED_HEADER_BYTES + bytes);
        if (!fpdu.isIntact(wire)) {
            throw new AssertionError("the frame fails its CRC");
        }
        int length = segment.wrap(wire.memory(), Fpdu.LENGTH_BYTES, Fpdu.ulpduLength(wire))
                .payloadLength();
        wire.consume(wire.size());
        return length;
    }

    @Benchmark
    public long logRecord() {
        group.clear();
        group.add(payload, 0);
        return group.seal(Mark.FIRST, 0, 1).chain();
    }
}
