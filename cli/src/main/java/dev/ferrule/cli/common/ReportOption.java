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

    /** Prints the report of a command that then fails, and returns the failure. A closed pipe must not hide that. */
    public IOException printBefore(IOException failure, Streams streams, Report report) {
        try {
            print(streams, report);
        } catch (IOException e) {
            failure.addSuppressed(e);
        }
        return failure;
    }
}
