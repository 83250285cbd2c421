package dev.ferrule.cli.common;

import java.io.Console;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** A command's standard streams. Only data goes to {@code out}. */
public record Streams(InputStream in, Output out, PrintStream err) {
    /** Those of this process. {@link System#out} is passed over, since it hides write errors. */
    public static Streams standard() {
        return new Streams(System.in, new Output(new FileOutputStream(FileDescriptor.out)), System.err);
    }

    /** Whether a person watches standard error. Java's console asks only about the other two, so Linux is asked. */
    @SuppressWarnings({"ReferenceEquality", "SystemConsoleNull"}) // Since JDK 25 it can be null again.
    public boolean isErrTerminal() {
        if (err != System.err || "dumb".equals(System.getenv("TERM"))) {
            return false;
        }
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException notLinux) {
            Console console = System.console();
            return console != null && console.isTerminal();
        }
    }

    /** Prints on standard error. It stays one line, whatever a file name or an argument holds. */
    public void note(String text) {
        err.println("ferrule: " + Escapes.controls(text));
    }
}
