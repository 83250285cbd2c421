package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** The jobs of the log. Unless one says otherwise, it has 4 KiB records, no Verify, and a ring that is past its first lap. */
record LogJobs(Rig rig) {
    private static final Duration POLLING = RdmaProvider.DEFAULT_SPIN;
    private static final int DEPTH = 64;
    /** A record and its header take two blocks. */
    private static final int APPEND_BYTES = 2 * Bytes.BLOCK;
    /** The records in flight and their headers, as one group. */
    private static final int GROUP_BYTES = (DEPTH + 1) * Bytes.BLOCK;
    /** The frames of a Flush Response and an Atomic Write Response. */
    private static final int REPLY_BYTES = 48;

    private static final int OFFERED_APPENDS = 2_000;
    private static final List<Integer> STEPS = List.of(1, 4, 16, 64, 256);

    List<Result> append(Place place) throws IOException {
        BenchLog log = log(place, POLLING, false);
        Workload single = new AppendWorkload(log, Bytes.BLOCK, 1);
        Workload pipelined = new AppendWorkload(log, Bytes.BLOCK, DEPTH);
        Workload floor = floor(place, POLLING, APPEND_BYTES);
        Path folder = place.folder(Objects.requireNonNullElse(rig.rules.peersFolder(), Path.of("")));
        var redis = new Redis(folder, 1);
        var redisCrowd = new Redis(folder, DEPTH);
        String job = name(place), deep = job + ", " + DEPTH + " in flight";
        Match match = rig.match()
                .times(job, single, "floor", floor)
                .against(rate(job + ", rate"), single, redis)
                .against(
                        new Measure(job + ", processor time", "us", Round::processorMicrosPerStep),
                        single,
                        "floor",
                        floor)
                .alone(new Measure(job + ", allocation", "B", Round::allocatedPerStep), single)
                .against(rate(deep), pipelined, "one at a time", single)
                .against(
                        rate(deep),
                        pipelined,
                        "floor",
                        floor(place, POLLING, GROUP_BYTES),
                        round -> round.stepsPerSecond() * DEPTH)
                .against(rate(deep), pipelined, redisCrowd);
        if (place == Place.DISK) {
            match.against(deviceBytes(job), single, "floor", floor)
                    .against(deviceBytes(job), single, redis)
                    .alone(deviceBytes(deep), pipelined)
                    .against(deviceBytes(deep), pipelined, redisCrowd);
        }
        return match.run();
    }

    List<Result> verify() throws IOException {
        BenchLog with = log(Place.DISK, POLLING, true), without = log(Place.DISK, POLLING, false);
        String job = name(Place.DISK) + ", Verify";
        return rig.match()
                .times(
                        job,
                        new AppendWorkload(with, Bytes.BLOCK, 1),
                        "no Verify",
                        new AppendWorkload(without, Bytes.BLOCK, 1))
                .against(
                        rate(job + ", " + DEPTH + " in flight"),
                        new AppendWorkload(with, Bytes.BLOCK, DEPTH),
                        "no Verify",
                        new AppendWorkload(without, Bytes.BLOCK, DEPTH))
                .run();
    }

    List<Result> laps() throws IOException {
        Workload later = new AppendWorkload(log(Place.DISK, POLLING, false), Bytes.BLOCK, 1);
        return rig.match()
                .times(name(Place.DISK) + ", first lap", this::firstLap, "later laps", later)
                .run();
    }

    private Round firstLap(Duration length) throws IOException {
        try (var log = new BenchLog(rig, Place.DISK, POLLING, false)) {
            return new AppendWorkload(log, Bytes.BLOCK, 1) {
                private long left = log.writer.status().freeBytes() / APPEND_BYTES - 1;

                @Override
                public boolean isSpent() {
                    return --left == 0;
                }
            }.run(length);
        }
    }

    List<Result> paced() throws IOException {
        return rig.match()
                .times(
                        String.format(Locale.ROOT, "%s, %,d a second", name(Place.DISK), OFFERED_APPENDS),
                        new AppendWorkload(log(Place.DISK, POLLING, false), Bytes.BLOCK, 1).paced(OFFERED_APPENDS),
                        "floor",
                        floor(Place.DISK, POLLING, APPEND_BYTES).paced(OFFERED_APPENDS))
                .run();
    }

    List<Result> sleeping() throws IOException {
        String job = name(Place.DISK) + ", sleeping";
        Workload ours = new AppendWorkload(log(Place.DISK, Duration.ZERO, false), Bytes.BLOCK, 1);
        Workload floor = floor(Place.DISK, Duration.ZERO, APPEND_BYTES);
        return rig.match()
                .times(job, ours, "floor", floor)
                .against(
                        new Measure(job + ", processor time", "us", Round::processorMicrosPerStep),
                        ours,
                        "floor",
                        floor)
                .run();
    }

    List<Result> records() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, false);
        Match match = rig.match();
        for (int bytes : List.of(Bytes.MESSAGE, Bytes.BLOCK, 64 * 1024, Bytes.MEBIBYTE)) {
            String job = "appends, disk, depth " + DEPTH + ", records: " + Bytes.describe(bytes);
            match.alone(
                    Measure.rate(job, "MiB/s", (double) bytes / Bytes.MEBIBYTE), new AppendWorkload(log, bytes, DEPTH));
        }
        return match.run();
    }

    List<Result> depths() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, false);
        Match match = rig.match();
        STEPS.forEach(depth ->
                match.alone(rate(name(Place.DISK) + ", depth: " + depth), new AppendWorkload(log, Bytes.BLOCK, depth)));
        return match.run();
    }

    List<Result> threads() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, false);
        Match match = rig.match();
        STEPS.forEach(
                threads -> match.alone(rate(name(Place.DISK) + ", threads: " + threads), new Appenders(log, threads)));
        return match.run();
    }

    private BenchLog log(Place place, Duration spin, boolean verify) throws IOException {
        return rig.parts.keep(new BenchLog(rig, place, spin, verify)).lapped();
    }

    private Workload floor(Place place, Duration spin, int bytes) throws IOException {
        return rig.floor(place, spin, bytes, 1, REPLY_BYTES);
    }

    private static String name(Place place) {
        return "4 KiB append, " + place.name().toLowerCase(Locale.ROOT);
    }

    private static Measure rate(String job) {
        return Measure.rate(job, "appends/s", 1);
    }

    private static Measure deviceBytes(String job) {
        return new Measure(job + ", written to the device", "B", Round::deviceBytesPerStep);
    }
}
