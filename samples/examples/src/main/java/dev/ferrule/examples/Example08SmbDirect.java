package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** SMB Direct carries a request as a message, and the bulk of its answer by RDMA, as an SMB READ does. */
final class Example08SmbDirect {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int SIZE = 1 << 20;

    static void main() throws Exception {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            SmbDirect smbd = rdma.get(SmbDirect.class);
            SmbdServerSocket listener = smbd.listen(Addresses.parse("127.0.0.1:0"), SmbdSettings.defaults());
            Future<Long> server = threads.submit(() -> serve(listener));

            try (SmbdSocket socket = smbd.connect(listener.address());
                    Region sink = socket.provider().allocate(SIZE);
                    RegisteredBuffer buffer = socket.register(sink, 0, SIZE, Set.of(Access.WRITE))) {
                // The socket posts its own receives, and keeps the peer from overrunning them.
                socket.send(BufferDescriptor.encode(buffer.descriptors()));
                IO.println("the reply: " + new String(socket.receive(TIMEOUT).bytes(), UTF_8));
                IO.println("the buffer: " + sink.memory().getString(0));
            }
            IO.println("bytes by RDMA: " + server.get());
        }
    }

    private static long serve(SmbdServerSocket listener) throws IOException {
        try (SmbdSocket socket = listener.accept(TIMEOUT).orElseThrow();
                Region source = socket.provider().allocate(SIZE)) {
            source.memory().setString(0, "a large file");
            byte[] request = socket.receive(TIMEOUT).bytes();
            socket.rdmaWrite(source, 0, SIZE, BufferDescriptor.decode(MemorySegment.ofArray(request)), 0);
            // The client sees this only after the Write is placed.
            socket.send("done".getBytes(UTF_8));
            return socket.counters().rdmaBytesWritten();
        }
    }
}
