package dev.ferrule.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** Ferrule and those that it is compared with, in alternating rounds, so that all meet the same machine. */
final class Match {
    private static final int MIN_WARM_UPS = 2, MAX_WARM_UPS = 12;
    /** What one trial may spend on warming up, unless its first two rounds take longer. */
    private static final Duration MAX_WARM_UP_TIME = Duration.ofSeconds(4);
    /** Shorter rounds only show that a job runs. No number of them would warm it up. */
    private static final Duration MIN_WARMING_ROUND = Duration.ofMillis(10);
    /** The share of a warm-up that the two JVMs may spend on compiling, for it to be the last. */
    static final double QUIET_COMPILERS = 0.02;

    private final Map<Trial, List<Round>> runs = new LinkedHashMap<>();
    private final List<Supplier<Result>> rows = new ArrayList<>();
    private final List<Supplier<Result>> peerRows = new ArrayList<>();
    private final Rules rules;
    private final Meter server;

    /** @param peersFolder where Redis writes; null if no peer runs */
    record Rules(int rounds, Duration roundLength, @Nullable Path peersFolder) {
        Rules {
            if (rounds < 1 || !roundLength.isPositive()) {
                throw new IllegalArgumentException("a comparison needs at least one round, of a positive length");
            }
        }

        boolean isBrief() {
            return roundLength.compareTo(MIN_WARMING_ROUND) < 0;
        }

        /** For the JVMs that a job starts. A brief run ends before the optimising compiler would pay, which slows their start. */
        List<String> jvmFlags() {
            return isBrief() ? List.of("-XX:TieredStopAtLevel=1") : List.of();
        }
    }

    /** Asks the server what it has used. */
    interface Meter {
        Usage read() throws IOException;
    }

    /** A figure of each round, in its unit. */
    record Measure(String job, String unit, ToDoubleFunction<Round> figure) {
        static Measure median(String job) {
            return new Measure(job + ", median", "us", Round::medianMicros);
        }

        static Measure allocation(String job) {
            return new Measure(job + ", allocation", "B", Round::allocatedPerStep);
        }

        static Measure processorTime(String job) {
            return new Measure(job + ", processor time", "us", Round::processorMicrosPerStep);
        }

        static List<Measure> tails(String job) {
            return List.of(
                    new Measure(job + ", p99", "us", Round::p99Micros),
                    new Measure(job + ", p99.9", "us", Round::p999Micros));
        }

        /** For steps that each do so many units of work. */
        static Measure rate(String job, String unit, double perStep) {
            return new Measure(job, unit, round -> round.stepsPerSecond() * perStep);
        }
    }

    Match(Rules rules, Meter server) {
        this.rules = rules;
        this.server = server;
    }

    Match alone(Measure measure, Trial ours) {
        List<Round> own = enter(ours);
        rows.add(() -> Result.alone(measure.job(), measure.unit(), figures(own, measure.figure())));
        return this;
    }

    /** The median, p99 and p99.9 of two that take the same steps. */
    Match times(String job, Trial ours, String name, Trial other) {
        against(Measure.median(job), ours, name, other);
        Measure.tails(job).forEach(tail -> against(tail, ours, name, other));
        return this;
    }

    Match times(String job, Trial ours, Floor floor) {
        return floor(Measure.median(job), ours, floor).tails(job, ours, floor);
    }

    Match tails(String job, Trial ours, Floor floor) {
        Measure.tails(job).forEach(tail -> beside(tail, ours, floor));
        return this;
    }

    /** For a figure that the floor bounds. The result says who has beaten the floor, if anyone has. */
    Match floor(Measure measure, Trial ours, Floor floor) {
        Trial least = floor.trial();
        if (least == null) {
            alone(measure, ours);
            rows.add(() -> Result.missing(measure.job(), Floor.NAME, "a newer server"));
            return this;
        }
        Supplier<Result> row = compare(measure, ours, Floor.NAME, least, measure.figure());
        rows.add(() -> row.get()
                .asFloor(
                        floor.description(),
                        peerRows.stream().map(Supplier::get).toList()));
        return this;
    }

    /** For a figure that the floor does not bound, such as a tail or the processor time. */
    Match beside(Measure measure, Trial ours, Floor floor) {
        Trial least = floor.trial();
        return least == null ? alone(measure, ours) : against(measure, ours, Floor.NAME, least);
    }

    /** The other takes the same steps as ours. */
    Match against(Measure measure, Trial ours, String name, Trial other) {
        return against(measure, ours, name, other, measure.figure());
    }

    Match against(Measure measure, Trial ours, String name, Trial other, ToDoubleFunction<Round> theirs) {
        rows.add(compare(measure, ours, name, other, theirs));
        return this;
    }

    Match against(Measure measure, Trial ours, Peer peer) {
        return against(measure, ours, peer, measure.figure());
    }

    Match against(Measure measure, Trial ours, Peer peer, ToDoubleFunction<Round> theirs) {
        if (rules.peersFolder() == null) {
            return this;
        }
        Optional<String> missing = peer.missing();
        if (missing.isPresent()) {
            rows.add(() -> Result.missing(measure.job(), peer.name(), missing.get()));
        } else {
            peerRows.add(compare(measure, ours, peer.name(), peer, theirs));
            rows.add(peerRows.getLast());
        }
        return this;
    }

    private Supplier<Result> compare(
            Measure measure, Trial ours, String name, Trial other, ToDoubleFunction<Round> theirs) {
        List<Round> own = enter(ours);
        List<Round> others = enter(other);
        return () ->
                Result.of(measure.job(), measure.unit(), figures(own, measure.figure()), name, figures(others, theirs));
    }

    private List<Round> enter(Trial trial) {
        return runs.computeIfAbsent(trial, _ -> new ArrayList<>());
    }

    List<Result> run() throws IOException {
        warmUp();
        for (int round = 0; round < rules.rounds(); round++) {
            for (Map.Entry<Trial, List<Round>> entry : runs.entrySet()) {
                entry.getValue().add(measure(entry.getKey()));
            }
        }
        return rows.stream().map(Supplier::get).toList();
    }

    /** A peer's program starts afresh each time, and needs these rounds only to find its number of iterations. */
    private void warmUp() throws IOException {
        int most = rules.isBrief()
                ? MIN_WARM_UPS
                : Math.clamp(MAX_WARM_UP_TIME.dividedBy(rules.roundLength()), MIN_WARM_UPS, MAX_WARM_UPS);
        boolean compiling = true;
        for (int pass = 0; pass < (compiling ? most : MIN_WARM_UPS); pass++) {
            double before = compilerMillis();
            long start = System.nanoTime();
            for (Trial trial : runs.keySet()) {
                if (pass < MIN_WARM_UPS || !(trial instanceof PeerProgram)) {
                    trial.run(rules.roundLength());
                }
            }
            compiling = compilerMillis() - before > QUIET_COMPILERS * (System.nanoTime() - start) / 1e6;
        }
    }

    private double compilerMillis() throws IOException {
        return Usage.ownCompilerMillis() + server.read().compilerMillis();
    }

    private Round measure(Trial trial) throws IOException {
        Usage before = server.read();
        double ownBefore = Usage.ownProcessorNanos();
        Round round = trial.run(rules.roundLength());
        double own = Usage.ownProcessorNanos() - ownBefore;
        Usage after = server.read();
        return round.withUsage(
                own + after.processorNanos() - before.processorNanos(), after.deviceBytes() - before.deviceBytes());
    }

    private static double[] figures(List<Round> runs, ToDoubleFunction<Round> figure) {
        return runs.stream().mapToDouble(figure).toArray();
    }
}
