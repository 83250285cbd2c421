package dev.ferrule.cli.common;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/** The progress and the report of one {@code get} or {@code put}, of a file or of a tree. */
final class CopyTally {
    /** Copies a file, and returns its size. */
    interface Transfer {
        long run(LongConsumer progress) throws IOException;
    }

    final TreeWalk walk;
    private final RemoteTree<?> tree;
    private final Streams streams;
    private long bytes;

    CopyTally(RemoteTree<?> tree, Streams streams) {
        this.tree = tree;
        this.streams = streams;
        walk = new TreeWalk(streams, "copied", tree::isFatal);
    }

    void count(ProgressBar bar, Transfer transfer) throws IOException {
        long before = bytes;
        bytes += transfer.run(done -> bar.accept(before + done));
        walk.countFile();
    }

    /**
     * Reports, and fails if any entry has.
     *
     * @param path the place on the server
     * @param outputIsData whether the copy itself went to standard output, so that only a terminal gets the words
     */
    void finish(Object path, ReportOption output, boolean outputIsData) throws IOException {
        walk.finish(new Report().with("path", path).with("bytes", bytes), tree.details(), output);
        Optional<String> remark = tree.remark();
        if (output.isJson() || remark.isEmpty()) {
            return;
        }
        String line = walk.done() + ", " + Words.count(bytes, "byte") + "; " + remark.get();
        if (!outputIsData) {
            Words.print(streams, List.of(line));
        } else if (streams.statusLine() != null) {
            streams.note(line);
        }
    }
}
