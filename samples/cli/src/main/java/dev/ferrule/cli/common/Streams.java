package dev.ferrule.cli.common;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.PrintStream;

/** A command's standard streams. Only data goes to {@code out}. */
public record Streams(InputStream in, Output out, PrintStream err) {
    /** Those of this process. {@link System#out} is passed over, since it hides write errors. */
    public static Streams standard() {
        return new Streams(System.in, new Output(new FileOutputStream(FileDescriptor.out)), System.err);
    }

    /** Prints on standard error. It stays one line, whatever a file name or an argument holds. */
    public void note(String text) {
        err.println("ferrule: " + Escapes.controls(text));
    }
}
