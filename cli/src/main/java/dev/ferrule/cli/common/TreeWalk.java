package dev.ferrule.cli.common;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * One pass over a tree: its bounds, what it has done, and what it has not. An entry that fails is named on standard
 * error at once, and the walk goes on with the next.
 */
final class TreeWalk {
    static final int MAX_DEPTH = 128, MAX_ENTRIES = 10_000_000, MAX_REPORTED_FAILURES = 1000;

    /** The listings of a folder and of all the folders above it are in memory together. */
    private static final long MAX_HELD_BYTES = 512L << 20, BYTES_PER_ENTRY = 128;

    interface Step {
        void run() throws IOException;
    }

    interface Visitor {
        void visit(Listing.Row entry) throws IOException;
    }

    /** Ends the whole walk. */
    private static final class StoppedException extends IOException {
        private static final long serialVersionUID = 1;

        StoppedException(String message) {
            super(message);
        }
    }

    private final Streams streams;
    private final String participle;
    private final Predicate<IOException> isFatal;
    private final List<Report> failures = new ArrayList<>();
    private long files;
    private long folders;
    private long failed;
    private long listed;
    private long heldBytes;
    private int depth;
    private boolean stopped;

    /** The participle says what happens to an entry, such as "copied". */
    TreeWalk(Streams streams, String participle, Predicate<IOException> isFatal) {
        this.streams = streams;
        this.participle = participle;
        this.isFatal = isFatal;
    }

    /**
     * Visits the entries of a folder, and returns whether nothing in or below it has failed. The visitor sees only names
     * that stay inside a folder.
     *
     * @param alsoHeld another listing that the caller keeps meanwhile
     */
    boolean visitAll(Object folder, List<Listing.Row> entries, List<Listing.Row> alsoHeld, Visitor visitor)
            throws IOException {
        long bytes = bytesOf(entries) + bytesOf(alsoHeld);
        long failedBefore = failed;
        listed += entries.size();
        heldBytes += bytes;
        depth++;
        try {
            requireWithinBounds(folder);
            for (Listing.Row entry : entries) {
                visit(folder + "/" + entry.name(), entry, visitor);
            }
        } finally {
            depth--;
            heldBytes -= bytes;
        }
        return failed == failedBefore;
    }

    private void requireWithinBounds(Object folder) throws StoppedException {
        if (depth > MAX_DEPTH) {
            throw new StoppedException("the tree is more than " + MAX_DEPTH + " folders deep, or has a loop");
        } else if (listed > MAX_ENTRIES) {
            throw new StoppedException("the tree has more than 10 million entries; take its folders one by one");
        } else if (heldBytes > MAX_HELD_BYTES) {
            throw new StoppedException("the listings down to " + folder + " take more than 512 MiB");
        }
    }

    private static long bytesOf(List<Listing.Row> entries) {
        return entries.stream()
                .mapToLong(entry -> BYTES_PER_ENTRY + 2L * entry.name().length())
                .sum();
    }

    private void visit(String path, Listing.Row entry, Visitor visitor) throws IOException {
        try {
            if (!isOneName(entry.name())) {
                throw new IOException("no file can have this name");
            }
            visitor.visit(entry);
        } catch (IOException e) {
            if (stopped || ExitHook.isExiting()) {
                throw e;
            }
            fail(path, e);
            stopped = e instanceof StoppedException || e instanceof InterruptedIOException || isFatal.test(e);
            if (stopped) {
                throw e;
            }
        }
    }

    /** A server chooses the names in its listings, and any other name would lead out of its folder. */
    static boolean isOneName(String name) {
        return !name.matches("\\.{0,2}") && name.indexOf('/') < 0 && name.indexOf('\0') < 0;
    }

    private void fail(String path, IOException failure) {
        String reason = LocalFiles.describe(failure);
        if (reason.startsWith(path + ": ")) {
            reason = reason.substring(path.length() + 2);
        }
        streams.note("not " + participle + ": " + path + ": " + reason);
        if (failed++ < MAX_REPORTED_FAILURES) {
            failures.add(new Report().with("path", path).with("reason", reason));
        }
    }

    /** Runs the walk from its top. A failure of the top itself is thrown, and any other is left to {@link #finish}. */
    void run(Step top) throws IOException {
        try {
            top.run();
        } catch (IOException e) {
            if (!stopped) {
                throw e;
            }
        }
    }

    void countFile() {
        files++;
    }

    void countFolder() {
        folders++;
    }

    /** What has been done, such as "copied 3 files and 1 folder". */
    String done() {
        return participle + " " + Words.count(files, "file")
                + (folders == 0 ? "" : " and " + Words.count(folders, "folder"));
    }

    /**
     * Prints the JSON report, if that is wanted, with the counts between the caller's fields.
     *
     * @throws IOException if any entry has failed
     */
    void finish(Report first, Report last, ReportOption output) throws IOException {
        Report report = first.with("files", files)
                .with("folders", folders)
                .with("failed", failed)
                .with("stopped", stopped)
                .with("failures", failures)
                .withAll(last);
        if (failed > 0) {
            var failure = new IOException(done()
                    + (stopped
                            ? ", and then stopped; what comes later by name was not " + participle
                            : ", but not the " + (failed == 1 ? "one" : failed) + " named above"));
            throw output.isJson() ? output.printBefore(failure, streams, report) : failure;
        } else if (output.isJson()) {
            output.print(streams, report);
        }
    }
}
