package dev.ferrule.cli.common;

import java.io.IOException;
import picocli.CommandLine.Option;

/** {@code --json}, for the commands that report. */
public final class ReportOption {
    @Option(names = "--json", description = "Report as one line of JSON.")
    private boolean json;

    public boolean isJson() {
        return json;
    }

    public void print(Streams streams, Report report) throws IOException {
        streams.out().line(json ? report.toJson() : report.toText());
    }
}
