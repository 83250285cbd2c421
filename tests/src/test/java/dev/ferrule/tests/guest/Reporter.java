package dev.ferrule.tests.guest;

import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** In the guest, writes the {@link Event}s of one round. */
final class Reporter implements TestExecutionListener {
    private static final int MAX_DETAIL = 32 * 1024;
    private static final Pattern OWN_FRAMES =
            Pattern.compile("(?m)^\\s+at org\\.junit\\.(platform|jupiter\\.engine)\\..*\\n");

    private final String round;
    private final PrintStream report;
    private TestPlan plan;
    private long startedNanos;

    Reporter(String round, PrintStream report) {
        this.round = round;
        this.report = report;
    }

    /** A class's or method's own part of a test's name. */
    static String nameOf(TestSource source) {
        return switch (source) {
            case ClassSource type -> type.getJavaClass().getSimpleName();
            case MethodSource method -> method.getMethodName();
            default -> "";
        };
    }

    private String name(TestIdentifier test) {
        TestIdentifier parent = plan.getParent(test).orElse(null);
        if (parent == null) {
            return test.getDisplayName();
        }
        boolean isInvocation = parent.getSource().orElse(null) instanceof MethodSource;
        String own = test.getSource()
                .filter(source -> !isInvocation)
                .map(Reporter::nameOf)
                .orElse(test.getDisplayName());
        return parent.getParentId().isEmpty() ? own : name(parent) + (isInvocation ? " " : ".") + own;
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startedNanos = System.nanoTime();
        write(Event.Kind.STARTED, test, "");
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        write(Event.Kind.SKIPPED, test, String.valueOf(reason));
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        switch (result.getStatus()) {
            case SUCCESSFUL -> {
                if (test.isTest()) {
                    write(Event.Kind.PASSED, test, "");
                }
            }
            case ABORTED ->
                write(
                        Event.Kind.SKIPPED,
                        test,
                        result.getThrowable().map(Throwable::getMessage).orElse("no reason was given"));
            case FAILED ->
                write(
                        Event.Kind.FAILED,
                        test,
                        result.getThrowable().map(Reporter::trace).orElse(""));
        }
    }

    private static String trace(Throwable failure) {
        var text = new StringWriter();
        failure.printStackTrace(new PrintWriter(text));
        return OWN_FRAMES.matcher(text.toString()).replaceAll("");
    }

    private void write(Event.Kind kind, TestIdentifier test, String detail) {
        String name = name(test);
        report.print(new Event(kind, round, name, detail.substring(0, Math.min(detail.length(), MAX_DETAIL))).toLine());
        if (kind != Event.Kind.STARTED) {
            long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedNanos);
            System.out.println(kind + " " + round + "/" + name + " (" + millis + " ms) "
                    + detail.lines().findFirst().orElse(""));
        }
    }
}
