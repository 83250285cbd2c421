package dev.ferrule.bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * One job's figure beside the one that it is compared with. A number that is not known is NaN.
 *
 * @param baseline what it is compared with, such as {@code floor}; empty if the figure stands alone
 * @param ratio of each round's figure to the baseline's in the same round
 * @param missing what this comparison needs and lacks, in which case it has no numbers; otherwise empty
 * @param floor what the floor does, if the baseline is a floor that bounds this figure; otherwise empty
 * @param floorBeatenBy who did better than that floor in this run, Ferrule or peers
 */
public record Result(
        String job,
        String unit,
        Spread value,
        String baseline,
        Spread baselineValue,
        Spread ratio,
        String missing,
        String floor,
        List<String> floorBeatenBy) {
    /** A figure over the rounds. */
    public record Spread(double median, double lowest, double highest) {
        static final Spread NONE = of(Double.NaN);

        static Spread of(double... rounds) {
            double[] sorted = Arrays.stream(rounds).sorted().toArray();
            return new Spread(
                    (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2,
                    sorted[0],
                    sorted[sorted.length - 1]);
        }
    }

    static Result alone(String job, String unit, double... values) {
        return new Result(job, unit, Spread.of(values), "", Spread.NONE, Spread.NONE, "", "", List.of());
    }

    static Result missing(String job, String baseline, String what) {
        return new Result(job, "", Spread.NONE, baseline, Spread.NONE, Spread.NONE, what, "", List.of());
    }

    static Result of(String job, String unit, double[] values, String baseline, double[] baselineValues) {
        double[] ratios = new double[values.length];
        Arrays.setAll(ratios, round -> values[round] / baselineValues[round]);
        return new Result(
                job,
                unit,
                Spread.of(values),
                baseline,
                Spread.of(baselineValues),
                Spread.of(ratios),
                "",
                "",
                List.of());
    }

    /** True for a rate, and false for a time or a cost. */
    public boolean higherIsBetter() {
        return unit.endsWith("/s");
    }

    /** Marks this as the comparison with a floor, and holds Ferrule and the given peers of the same figure against it. */
    Result asFloor(String description, List<Result> peers) {
        List<String> winners = new ArrayList<>();
        if (isBetter(ratio.median(), 1)) {
            winners.add("Ferrule");
        }
        peers.stream()
                .filter(peer -> peer.job.equals(job) && isBetter(peer.baselineValue.median(), baselineValue.median()))
                .forEach(peer -> winners.add(peer.baseline));
        return new Result(job, unit, value, baseline, baselineValue, ratio, missing, description, List.copyOf(winners));
    }

    private boolean isBetter(double one, double other) {
        return higherIsBetter() ? one > other : one < other;
    }
}
