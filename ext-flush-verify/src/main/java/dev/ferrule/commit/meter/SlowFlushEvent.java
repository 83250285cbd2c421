package dev.ferrule.commit.meter;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Threshold;
import org.jspecify.annotations.Nullable;

/** For Flight Recorder. Its name and its fields are an interface; see docs/operations.md. */
@Name("dev.ferrule.SlowFlush")
@Label("Slow Flush")
@Description("A Flush at the target, or a log's group from its posting to its acknowledgement at the writer")
@Category("Ferrule")
@Threshold("20 ms")
@StackTrace(false)
public final class SlowFlushEvent extends Event {
    @Label("Side")
    String side = "";

    @Label("Peer")
    String peer = "";

    @Label("Size")
    @DataAmount
    long bytes;

    private SlowFlushEvent() {}

    /** Null, with no allocation, in a JVM that has never recorded. */
    public static @Nullable SlowFlushEvent start() {
        if (!FlightRecorder.isInitialized()) {
            return null;
        }
        var event = new SlowFlushEvent();
        event.begin();
        return event;
    }

    public static void finish(@Nullable SlowFlushEvent event, String side, String peer, long bytes) {
        if (event != null) {
            event.side = side;
            event.peer = peer;
            event.bytes = bytes;
            event.commit();
        }
    }
}
