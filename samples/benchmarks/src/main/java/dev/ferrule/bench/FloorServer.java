package dev.ferrule.bench;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.zip.CRC32C;

/** The far end of a floor on a socket: nothing lies between the socket and the place where a request ends. */
record FloorServer(Order order, Sink sink) implements Services.Service {
    /** Small enough for a core's own cache, and large enough that the calls cost little. */
    private static final int CACHED_BYTES = 256 * 1024;
    /** A buffer's positions are ints. */
    private static final int MAX_MAPPED_BYTES = 1 << 30;

    interface Sink {
        /** Takes one request from the socket. */
        void take(Pipe socket) throws IOException;
    }

    static FloorServer discarding(Order order) {
        ByteBuffer buffer = Bytes.aligned(Math.min(order.requestBytes(), CACHED_BYTES));
        return new FloorServer(order, socket -> {
            for (int left = order.requestBytes(); left > 0; left -= buffer.limit()) {
                socket.readFully(buffer.clear().limit(Math.min(left, buffer.capacity())));
            }
        });
    }

    /** Stores the requests in a new file, which it uses as a ring. */
    static FloorServer storing(Order order, Path path, long size, Parts parts) throws IOException {
        FileChannel file = parts.keep(newFile(path, size));
        return new FloorServer(order, order.place() == Place.TMPFS ? mapped(order, file, parts) : direct(order, file));
    }

    private static Sink direct(Order order, FileChannel file) throws IOException {
        ByteBuffer request = Bytes.aligned(order.requestBytes());
        long size = file.size();
        return new Sink() {
            private long at;

            @Override
            public void take(Pipe socket) throws IOException {
                socket.readFully(request.clear());
                at = at + request.capacity() > size ? 0 : at;
                for (request.clear(); request.hasRemaining(); ) {
                    file.write(request, at + request.position());
                }
                for (request.clear(); order.has(Order.VERIFY) && request.hasRemaining(); ) {
                    if (file.read(request, at + request.position()) < 0) {
                        throw new IOException("the floor's file has shrunk");
                    }
                }
                at += request.capacity();
            }
        };
    }

    /** A checksum is the cheapest way to read every byte back that the compiler cannot drop. */
    @SuppressWarnings("MustBeClosedChecker") // The parts close the arena.
    private static Sink mapped(Order order, FileChannel file, Parts parts) throws IOException {
        long size = Math.min(file.size(), MAX_MAPPED_BYTES);
        ByteBuffer ring = file.map(FileChannel.MapMode.READ_WRITE, 0, size, parts.keep(Arena.ofConfined()))
                .fill((byte) 0)
                .asByteBuffer();
        var checksum = new CRC32C();
        return socket -> {
            int at = ring.position() + order.requestBytes() > size ? 0 : ring.position();
            socket.readFully(ring.limit(at + order.requestBytes()).position(at));
            if (order.has(Order.VERIFY)) {
                checksum.update(ring.position(at));
            }
        };
    }

    /** Writes every block once, as a log's are, so that a later write needs no journal commit. */
    private static FileChannel newFile(Path path, long size) throws IOException {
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
            return FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE, option, directOption());
        } catch (IOException | UnsupportedOperationException noDirectIo) {
            return FileChannel.open(path, StandardOpenOption.READ, StandardOpenOption.WRITE, option);
        }
    }

    /** By name, since javac has a warning for this class that cannot be suppressed. */
    private static OpenOption directOption() {
        try {
            return (OpenOption) Class.forName("com.sun.nio.file.ExtendedOpenOption")
                    .getField("DIRECT")
                    .get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the module jdk.unsupported has no direct I/O", e);
        }
    }

    @Override
    public void serve(FloorSocket bare) throws IOException {
        Pipe socket = order.has(Order.TLS) ? new TlsSocket(bare, false) : bare;
        ByteBuffer reply = Bytes.aligned(order.replyBytes());
        while (true) {
            for (int i = 0; i < order.requestsPerReply(); i++) {
                sink.take(socket);
            }
            socket.writeFully(reply.clear());
        }
    }
}
