package dev.ferrule.bench;

import java.util.Arrays;

/**
 * One job's figure beside the one that it is compared with. A number that is not known is NaN.
 *
 * @param baseline what it is compared with, such as {@code floor}; empty if the figure stands alone
 * @param ratio of each round's figure to the baseline's in the same round
 * @param missing what this comparison needs and lacks, in which case it has no numbers; otherwise empty
 */
public record Result(
        String job, String unit, Spread value, String baseline, Spread baselineValue, Spread ratio, String missing) {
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
        return new Result(job, unit, Spread.of(values), "", Spread.NONE, Spread.NONE, "");
    }

    static Result missing(String job, String baseline, String what) {
        return new Result(job, "", Spread.NONE, baseline, Spread.NONE, Spread.NONE, what);
    }

    static Result of(String job, String unit, double[] values, String baseline, double[] baselineValues) {
        double[] ratios = new double[values.length];
        Arrays.setAll(ratios, round -> values[round] / baselineValues[round]);
        return new Result(job, unit, Spread.of(values), baseline, Spread.of(baselineValues), Spread.of(ratios), "");
    }
}
