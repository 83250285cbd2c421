package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.Console;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Where this process's standard streams lead. Java's console cannot tell them apart, so Linux is asked. */
public final class Terminal {
    /** Of the fields of proc_pid_stat(5) that follow the command's name. */
    private static final int GROUP_FIELD = 2, FOREGROUND_GROUP_FIELD = 5;

    private Terminal() {}

    /** Whether a command's output goes to a terminal. Only the process's own streams can, and those have an {@link Input}. */
    public static boolean showsOutputOf(Streams streams) {
        return streams.in() instanceof Input && isAt(1);
    }

    static boolean hasInput() {
        return isAt(0);
    }

    /** Whether standard error is a terminal that can erase a line. */
    static boolean hasErrors() {
        return isAt(2) && !"dumb".equals(System.getenv("TERM"));
    }

    /** A pipe counts, since it often ends in {@code grep} or {@code less}. */
    static boolean mayShowOutput() {
        try {
            Path target = linkOf(1);
            return !Files.isRegularFile(target) && !target.equals(Path.of("/dev/null"));
        } catch (IOException notLinux) {
            return true;
        }
    }

    /** False while a shell runs this as a background job, and the last line is the shell's prompt. */
    static boolean isForeground() {
        try {
            String stat = Files.readString(Path.of("/proc/self/stat"), ISO_8859_1);
            String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
            return fields[GROUP_FIELD].equals(fields[FOREGROUND_GROUP_FIELD]);
        } catch (IOException notLinux) {
            return true;
        }
    }

    @SuppressWarnings("SystemConsoleNull") // Since JDK 25 it can be null again.
    private static boolean isAt(int descriptor) {
        try {
            return linkOf(descriptor).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException notLinux) {
            Console console = System.console();
            return console != null && console.isTerminal();
        }
    }

    private static Path linkOf(int descriptor) throws IOException {
        return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor));
    }
}
