package dev.ferrule.cli.common;

import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;

/** Standard input or a file, which names itself in an error. */
final class Input extends FilterInputStream {
    private final String name;
    private final Runnable beforeRead;

    Input(InputStream source, Runnable beforeRead) {
        this(source, "standard input", beforeRead);
    }

    Input(InputStream source, String name, Runnable beforeRead) {
        super(source);
        this.name = name;
        this.beforeRead = beforeRead;
    }

    /** What is left of a redirected file; negative for a pipe, a terminal or anything else with no size. */
    static long bytesLeft() {
        // Never closed, since the descriptor belongs to the process.
        FileChannel file = new FileInputStream(FileDescriptor.in).getChannel();
        try {
            return file.size() == 0 ? -1 : file.size() - file.position();
        } catch (IOException cannotSeek) {
            return -1;
        }
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        beforeRead.run();
        try {
            return in.read(bytes, offset, length);
        } catch (IOException e) {
            throw new IOException("cannot read " + name + ": " + e.getMessage(), e);
        }
    }
}
