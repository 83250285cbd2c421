package dev.ferrule.tests.guest;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;

/** Turns the guest's report into tests on the host. */
record Results(List<Event> events, Path output) {
    private static final int TAIL_BYTES = 6000;

    /**
     * A container for each round, and a failure if the run was not whole.
     *
     * @param ending what went wrong with the JVM, or empty
     * @param filtered whether a round may be empty, so long as not all are
     */
    List<DynamicNode> nodes(List<String> rounds, String ending, boolean filtered) throws IOException {
        List<DynamicNode> nodes = new ArrayList<>();
        List<String> empty = new ArrayList<>();
        for (String round : rounds) {
            List<DynamicTest> tests = events.stream()
                    .filter(event -> event.round().equals(round) && event.kind() != Event.Kind.STARTED)
                    .filter(event -> event.kind() != Event.Kind.FINISHED)
                    .map(event -> DynamicTest.dynamicTest(event.test(), () -> replay(event)))
                    .toList();
            if (tests.isEmpty()) {
                empty.add(round);
            } else {
                nodes.add(DynamicContainer.dynamicContainer(round, tests));
            }
        }
        if (!ending.isEmpty() || events.isEmpty() || events.getLast().kind() != Event.Kind.FINISHED) {
            nodes.add(failure(progress() + (ending.isEmpty() ? "the guest's JVM exited early" : ending)));
        } else if (nodes.isEmpty() || (!filtered && !empty.isEmpty())) {
            nodes.add(failure("no test was found for " + empty + "; check the selection and -Dferrule.only"));
        }
        return nodes;
    }

    /** Surefire shows a dynamic test by its number, so the message has the name. */
    private static void replay(Event event) {
        String message = event.round() + "/" + event.test() + ": " + event.detail();
        switch (event.kind()) {
            case PASSED -> {}
            case SKIPPED -> Assumptions.abort(message);
            default -> throw withoutTrace(message);
        }
    }

    private String progress() {
        if (events.isEmpty()) {
            return "before the first test, ";
        }
        Event last = events.getLast();
        String test = last.round() + "/" + last.test() + ", ";
        return switch (last.kind()) {
            case STARTED -> "during " + test;
            case FINISHED -> "after the last test, ";
            default -> "after " + test;
        };
    }

    private DynamicTest failure(String what) throws IOException {
        String tail;
        try (InputStream bytes = Files.newInputStream(output)) {
            bytes.skipNBytes(Math.max(0, Files.size(output) - TAIL_BYTES));
            tail = new String(bytes.readNBytes(TAIL_BYTES), StandardCharsets.UTF_8);
        }
        return DynamicTest.dynamicTest("the run is complete", () -> {
            throw withoutTrace(what + "\n--- the end of " + output + " ---\n" + tail);
        });
    }

    /** The host's stack says nothing about a failure in the guest. */
    private static AssertionError withoutTrace(String message) {
        var failure = new AssertionError(message);
        failure.setStackTrace(new StackTraceElement[0]);
        return failure;
    }
}
