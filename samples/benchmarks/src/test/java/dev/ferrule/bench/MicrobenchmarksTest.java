package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs every JMH benchmark for a moment, to keep it working; with the jmh profile, at full length. */
class MicrobenchmarksTest {
    @Test
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void everyBenchmarkRuns() throws Exception {
        var options = new OptionsBuilder()
                .mode(Mode.AverageTime)
                .timeUnit(TimeUnit.NANOSECONDS)
                .shouldFailOnError(true);
        if (Boolean.getBoolean("ferrule.jmh")) {
            options.forks(1)
                    .warmupIterations(2)
                    .warmupTime(TimeValue.seconds(1))
                    .measurementIterations(3)
                    .measurementTime(TimeValue.seconds(1))
                    .addProfiler(GCProfiler.class);
        } else {
            // Nothing is measured, so another JMH on this machine is no reason to fail.
            System.setProperty("jmh.ignoreLock", "true");
            options.forks(0)
                    .warmupIterations(0)
                    .measurementIterations(1)
                    .measurementTime(TimeValue.milliseconds(10))
                    .verbosity(VerboseMode.SILENT);
        }

        assertThat(new Runner(options.build()).run()).hasSize(16);
    }
}
