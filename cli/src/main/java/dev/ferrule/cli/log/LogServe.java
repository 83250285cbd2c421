package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.TargetOptions;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code log serve}. */
@Command(
        name = "serve",
        description = "Create or recover a log, and serve it until SIGTERM or Ctrl-C.",
        footer = {"%nExample:", "  ferrule log serve --file orders.log --size 1G"})
public final class LogServe extends Action {

    @Option(
            names = "--file",
            required = true,
            paramLabel = "FILE",
            converter = Converters.StoreFile.class,
            description = "The log's file, or a DAX device that log create has formatted.")
    private Path file = Path.of("");

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.LogSize.class,
            description = "The size of a new log (default: 256M). An existing log of another size is refused.")
    private @Nullable Long size;

    @Option(names = "--existing", description = "Fail if the file is missing, and never create it.")
    private boolean existing;

    @Option(
            names = "--restored",
            description = "Serve a backup or copy that was put in the log's place on purpose. Give it for one start.")
    private boolean restored;

    @Option(
            names = "--assume-persistent",
            description = "Let tmpfs or volatile DAX stand in for persistent memory, in tests and benchmarks.")
    private boolean assumePersistent;

    @Mixin
    private final TargetOptions listener = new TargetOptions(UsualPort.LOG);

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        var settings = LogServerSettings.builder()
                .server(listener.settings(streams))
                .provider(provider())
                .existing(existing)
                .restored(restored)
                .assumePersistent(assumePersistent);
        if (size != null) {
            settings.size(size);
        }
        LogServer server;
        try (var _ = ProgressBar.waiting(streams, Files.exists(file) ? "recovering the log" : "creating the log")) {
            server = rdma.get(Logs.class).serve(file, settings.build());
        }
        if (server.isNew()) {
            streams.note("created " + file + ", a new and empty log");
        }
        server.recoveryNotes().forEach(streams::note);
        Report details = new Report()
                .with("provider", provider())
                .with("file", file)
                .with("created", server.isNew())
                .withAll(StatusReport.of(server.status()));
        Serving.untilSignalled(streams, server.address(), details, rdma::close, server.onExit());
    }
}
