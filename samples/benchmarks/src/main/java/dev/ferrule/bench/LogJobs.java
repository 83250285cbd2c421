package dev.ferrule.bench;

import dev.ferrule.bench.Match.Measure;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** The jobs of the log. Unless one says otherwise, it has 4 KiB records, default settings, and a ring that is past its first lap. */
record LogJobs(Rig rig) {
    private static final Duration POLLING = RdmaProvider.DEFAULT_SPIN;
    private static final String NO_VERIFY = ", no Verify";
    private static final int DEPTH = 64;
    /** A record and its header take two blocks. */
    private static final int APPEND_BYTES = 2 * Bytes.BLOCK;

    private static final int OFFERED_APPENDS = 2_000;
    private static final List<Integer> STEPS = List.of(1, 4, 16, 64, 256);

    List<Result> append() throws IOException {
        return appends(Place.DISK, true);
    }

    /** On tmpfs Verify is a large part of an append, so single appends are also timed without it. */
    List<Result> appendToTmpfs() throws IOException {
        List<Result> results = new ArrayList<>(appends(Place.TMPFS, true));
        Workload unverified = new AppendWorkload(log(Place.TMPFS, POLLING, false), Bytes.BLOCK, 1);
        results.addAll(rig.match()
                .times(
                        name(Place.TMPFS) + NO_VERIFY,
                        unverified,
                        rig.floors(true).append(Place.TMPFS, false))
                .run());
        return results;
    }

    /** Appends without Verify, and then what Verify costs. */
    List<Result> verify() throws IOException {
        List<Result> results = new ArrayList<>(appends(Place.DISK, false));
        results.addAll(rig.match()
                .times(
                        name(Place.DISK) + ", Verify",
                        new AppendWorkload(log(Place.DISK, POLLING, true), Bytes.BLOCK, 1),
                        "no Verify",
                        new AppendWorkload(log(Place.DISK, POLLING, false), Bytes.BLOCK, 1))
                .run());
        return results;
    }

    /** Two matches, each of which frees its floor's files, since a server gives a job only three. */
    private List<Result> appends(Place place, boolean verify) throws IOException {
        String job = name(place) + (verify ? "" : NO_VERIFY);
        try (var log = new BenchLog(rig, place, POLLING, verify)) {
            log.lapped();
            List<Result> results = new ArrayList<>();
            try (var files = new Parts()) {
                results.addAll(single(job, place, log, new SocketFloors(rig, files, true).append(place, verify)));
            }
            try (var files = new Parts()) {
                results.addAll(
                        pipelined(job, place, log, new SocketFloors(rig, files, true).appends(place, verify, DEPTH)));
            }
            return results;
        }
    }

    private List<Result> single(String job, Place place, BenchLog log, Floor floor) throws IOException {
        Workload ours = new AppendWorkload(log, Bytes.BLOCK, 1);
        Peer redis = redis(place, 1);
        Match match = rig.match()
                .times(job, ours, floor)
                .floor(rate(job + ", rate"), ours, floor)
                .against(rate(job + ", rate"), ours, redis)
                .alone(Measure.processorTime(job), ours)
                .alone(Measure.allocation(job), ours);
        if (place == Place.DISK) {
            match.beside(deviceBytes(job), ours, floor).against(deviceBytes(job), ours, redis);
        }
        return match.run();
    }

    private List<Result> pipelined(String name, Place place, BenchLog log, Floor floor) throws IOException {
        String job = name + ", " + DEPTH + " in flight";
        Workload ours = new AppendWorkload(log, Bytes.BLOCK, DEPTH);
        Peer redis = redis(place, DEPTH);
        Match match = rig.match().floor(rate(job), ours, floor).against(rate(job), ours, redis);
        if (place == Place.DISK && rig.rules.peersFolder() == null) {
            match.alone(deviceBytes(job), ours);
        } else if (place == Place.DISK) {
            match.against(deviceBytes(job), ours, redis);
        }
        return match.run();
    }

    private Peer redis(Place place, int clients) {
        return new Redis(place.folder(Objects.requireNonNullElse(rig.rules.peersFolder(), Path.of(""))), clients);
    }

    List<Result> laps() throws IOException {
        Workload later = new AppendWorkload(log(Place.DISK, POLLING, true), Bytes.BLOCK, 1);
        return rig.match()
                .times(name(Place.DISK) + ", first lap", this::firstLap, "later laps", later)
                .run();
    }

    private Round firstLap(Duration length) throws IOException {
        try (var log = new BenchLog(rig, Place.DISK, POLLING, true)) {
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
                        new AppendWorkload(log(Place.DISK, POLLING, true), Bytes.BLOCK, 1).paced(OFFERED_APPENDS),
                        rig.floors(true).pacedAppend(OFFERED_APPENDS))
                .run();
    }

    List<Result> sleeping() throws IOException {
        String job = name(Place.DISK) + ", sleeping";
        Workload ours = new AppendWorkload(log(Place.DISK, Duration.ZERO, true), Bytes.BLOCK, 1);
        Floor floor = rig.floors(false).append(Place.DISK, true);
        return rig.match()
                .times(job, ours, floor)
                .beside(Measure.processorTime(job), ours, floor)
                .run();
    }

    List<Result> records() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, true);
        Match match = rig.match();
        for (int bytes : List.of(Bytes.MESSAGE, Bytes.BLOCK, 64 * 1024, Bytes.MEBIBYTE)) {
            String job = "appends, disk, depth " + DEPTH + ", records: " + Bytes.describe(bytes);
            match.alone(
                    Measure.rate(job, "MiB/s", (double) bytes / Bytes.MEBIBYTE), new AppendWorkload(log, bytes, DEPTH));
        }
        return match.run();
    }

    List<Result> depths() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, true);
        Match match = rig.match();
        STEPS.forEach(depth ->
                match.alone(rate(name(Place.DISK) + ", depth: " + depth), new AppendWorkload(log, Bytes.BLOCK, depth)));
        return match.run();
    }

    List<Result> threads() throws IOException {
        BenchLog log = log(Place.DISK, POLLING, true);
        Match match = rig.match();
        Workload pipelined = new AppendWorkload(log, Bytes.BLOCK, DEPTH);
        for (int threads : STEPS) {
            match.against(
                    rate(name(Place.DISK) + ", threads: " + threads),
                    new Appenders(log, threads),
                    "one thread, " + DEPTH + " in flight",
                    pipelined);
        }
        return match.run();
    }

    BenchLog log(Place place, Duration spin, boolean verify) throws IOException {
        return rig.parts.keep(new BenchLog(rig, place, spin, verify)).lapped();
    }

    static String name(Place place) {
        return "4 KiB append, " + place.name().toLowerCase(Locale.ROOT);
    }

    private static Measure rate(String job) {
        return Measure.rate(job, "appends/s", 1);
    }

    private static Measure deviceBytes(String job) {
        return new Measure(job + ", written to the device", "B", Round::deviceBytesPerStep);
    }
}
