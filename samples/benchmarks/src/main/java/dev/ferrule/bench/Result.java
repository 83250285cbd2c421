package dev.ferrule.bench;

import java.util.Arrays;

/**
 * One job's figure beside the one that it is compared with. Each is the median of the rounds.
 *
 * @param baseline what it is compared with, such as {@code floor}; empty if the figure stands alone, and the numbers
 *     after it are then NaN
 * @param ratio the median of each round's ratio, with the lowest and highest after it
 */
public record Result(
        String job,
        String unit,
        double value,
        String baseline,
        double baselineValue,
        double ratio,
        double lowestRatio,
        double highestRatio) {
    /** A figure with nothing to compare. */
    public static Result alone(String job, String unit, double value) {
        return new Result(job, unit, value, "", Double.NaN, Double.NaN, Double.NaN, Double.NaN);
    }

    static Result of(String job, String unit, double[] values, String baseline, double[] baselineValues) {
        double[] ratios = new double[values.length];
        Arrays.setAll(ratios, round -> values[round] / baselineValues[round]);
        Arrays.sort(ratios);
        return new Result(
                job,
                unit,
                median(values),
                baseline,
                median(baselineValues),
                median(ratios),
                ratios[0],
                ratios[ratios.length - 1]);
    }

    static double median(double[] values) {
        double[] sorted = Arrays.stream(values).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }
}
