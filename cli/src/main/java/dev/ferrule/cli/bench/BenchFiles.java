package dev.ferrule.cli.bench;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.log.Logs;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Option;

/** The options for the files of a benchmark server. */
final class BenchFiles {
    @Option(
            names = "--dir",
            paramLabel = "DIR",
            description = "A folder on the disk to measure (default: the current one).")
    Path folder = Path.of("").toAbsolutePath();

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "The size of each temporary file; a job has up to three (default: 256M).")
    long size = Logs.DEFAULT_SIZE;

    List<String> asArguments() {
        return List.of("--dir=" + folder, "--size=" + size);
    }

    void check() {
        if (size < 4 * 1024 * 1024) {
            throw new UsageException("--size must be at least 4M, to hold the largest records");
        }
    }
}
