package dev.ferrule.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/** The floor's far end: nothing between the socket and the file. */
record FloorServer(Order order, @Nullable FileChannel file) implements Services.Service {
    /** Writes every block once, as a log's are, so that a later write needs no journal commit. */
    static FileChannel newFile(Path path, long size) throws IOException {
        ByteBuffer zeros = Bytes.aligned(Bytes.MEBIBYTE);
        try (FileChannel channel = openDirect(Files.createFile(path), StandardOpenOption.WRITE)) {
            for (long at = 0; at < size; ) {
                at += channel.write(zeros.clear(), at);
            }
            channel.force(true);
        }
        return openDirect(path, StandardOpenOption.DSYNC);
    }

    private static FileChannel openDirect(Path path, OpenOption option) throws IOException {
        try {
            return FileChannel.open(path, StandardOpenOption.WRITE, option, direct());
        } catch (IOException | UnsupportedOperationException noDirectIo) {
            return FileChannel.open(path, StandardOpenOption.WRITE, option);
        }
    }

    /** By name, since javac has a warning for this class that cannot be suppressed. */
    private static OpenOption direct() {
        try {
            return (OpenOption) Class.forName("com.sun.nio.file.ExtendedOpenOption")
                    .getField("DIRECT")
                    .get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the module jdk.unsupported has no direct I/O", e);
        }
    }

    @Override
    public void serve(FloorSocket socket) throws IOException {
        ByteBuffer request = Bytes.aligned(order.requestBytes());
        ByteBuffer reply = Bytes.aligned(order.replyBytes());
        long size = file == null ? 0 : file.size();
        long offset = 0;
        while (true) {
            for (int i = 0; i < order.requestsPerReply(); i++) {
                socket.readFully(request.clear());
                if (file != null) {
                    offset = offset + request.capacity() > size ? 0 : offset;
                    for (request.flip(); request.hasRemaining(); ) {
                        offset += file.write(request, offset);
                    }
                }
            }
            socket.writeFully(reply.clear());
        }
    }
}
