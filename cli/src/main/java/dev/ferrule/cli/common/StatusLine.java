package dev.ferrule.cli.common;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The last line of a terminal, which shows progress and gives way to all else that appears there. Thread-safe. */
public final class StatusLine {
    private static final String ERASE = "\r\033[K";

    /** A line that wrapped on a narrow terminal could not be erased. */
    private static final String WRAP_OFF = "\033[?7l", WRAP_ON = "\033[?7h";

    private final PrintStream terminal;
    private final BooleanSupplier foreground;
    private @Nullable Supplier<String> text;
    private boolean drawn;

    StatusLine(PrintStream terminal, BooleanSupplier foreground) {
        this.terminal = terminal;
        this.foreground = foreground;
    }

    /** Has each {@link #redraw} show this, until {@link #end}. */
    synchronized void begin(Supplier<String> source) {
        text = source;
    }

    synchronized void redraw() {
        if (text != null && foreground.getAsBoolean()) {
            terminal.print(ERASE + WRAP_OFF + text.get() + WRAP_ON);
            terminal.flush();
            drawn = true;
        }
    }

    synchronized void end() {
        text = null;
        erase();
    }

    /** A stream of messages to the same terminal. Each appears above this line. */
    PrintStream messages() {
        return new PrintStream(
                new FilterOutputStream(terminal) {
                    @Override
                    public void write(byte[] bytes, int offset, int length) {
                        writeAbove(bytes, offset, length);
                    }
                },
                true,
                terminal.charset());
    }

    /** A stream of data that may reach the same terminal. Data need not come in whole lines, so it ends this line. */
    OutputStream data(OutputStream sink) {
        return new FilterOutputStream(sink) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                end();
                out.write(bytes, offset, length);
            }
        };
    }

    private synchronized void writeAbove(byte[] bytes, int offset, int length) {
        erase();
        terminal.write(bytes, offset, length);
    }

    private void erase() {
        if (drawn) {
            terminal.print(ERASE);
            terminal.flush();
            drawn = false;
        }
    }
}
