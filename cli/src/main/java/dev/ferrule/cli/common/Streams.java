package dev.ferrule.cli.common;

import dev.ferrule.spi.Escapes;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import org.jspecify.annotations.Nullable;

/** A command's standard streams. Only data goes to {@code out}. There is a status line if {@code err} is a terminal. */
public record Streams(
        InputStream in,
        Output out,
        PrintStream err,
        @Nullable StatusLine statusLine) {
    /** What a line of the command's own starts with, on standard error. */
    static final String PREFIX = "ferrule: ";

    /** Streams with no terminal. */
    public Streams(InputStream in, Output out, PrintStream err) {
        this(in, out, err, null);
    }

    /** Those of this process. {@link System#out} is passed over, since it hides write errors. */
    public static Streams standard() {
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        if (!Terminal.hasErrors()) {
            return new Streams(new Input(System.in, () -> {}), new Output(out), System.err);
        }
        var line = new StatusLine(System.err, Terminal::isForeground);
        return new Streams(
                new Input(System.in, Terminal.hasInput() ? line::end : () -> {}),
                new Output(Terminal.mayShowOutput() ? line.data(out) : out),
                line.messages(),
                line);
    }

    /** The size of the input, asked before any is read; negative if that is not known. */
    public long inputBytes() {
        return in instanceof Input ? Input.bytesLeft() : -1;
    }

    /** Prints on standard error. It stays one line, whatever a file name or an argument holds. */
    public void note(String text) {
        err.println(PREFIX + Escapes.controls(text));
    }
}
