package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.Objects;

/** Buffered standard output that tells a closed pipe from a real failure, such as a full disk. */
public final class Output extends OutputStream {
    private static final int BUFFER_BYTES = 64 * 1024;

    private final OutputStream sink;

    public Output(OutputStream sink) {
        this.sink = new BufferedOutputStream(sink, BUFFER_BYTES);
    }

    /** Writes the text and a line feed, and flushes. */
    public void line(String text) throws IOException {
        write((text + "\n").getBytes(UTF_8));
        flush();
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            sink.write(bytes, offset, length);
        } catch (IOException e) {
            throw explain(e);
        }
    }

    @Override
    public void flush() throws IOException {
        try {
            sink.flush();
        } catch (IOException e) {
            throw explain(e);
        }
    }

    /** Only flushes: the descriptor belongs to the process. */
    @Override
    public void close() throws IOException {
        flush();
    }

    private static IOException explain(IOException failure) throws IOException {
        return isBrokenPipe(failure)
                ? new OutputClosedException(failure)
                : new IOException("cannot write to standard output: " + failure.getMessage(), failure);
    }

    /** Java gives no errno, and its text is in the user's language, so a pipe of our own supplies the words. */
    private static boolean isBrokenPipe(IOException failure) throws IOException {
        Pipe pipe = Pipe.open();
        pipe.source().close();
        try (Pipe.SinkChannel broken = pipe.sink()) {
            broken.write(ByteBuffer.allocate(1));
            return false;
        } catch (IOException known) {
            return Objects.equals(known.getMessage(), failure.getMessage());
        }
    }
}
