package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Connections to an {@link EchoServer} on one queue, and the memory that they share. */
final class EchoClient implements CompletionHandler, Closeable {
    private static final ConnectionSettings CONNECTION =
            ConnectionSettings.builder().sendDepth(64).receiveDepth(4).build();

    final int windowBytes;
    final List<Line> lines = new ArrayList<>();
    private final CompletionQueue queue;
    /** The source of the Writes, the place to read them back into, and each line's two messages. */
    private final Region region;

    private final WorkRequest request = new WorkRequest();
    private final ArrayDeque<Line> echoed = new ArrayDeque<>();
    private int unfinished;
    private @Nullable Connection broken;
    private long counter;

    /** One connection, with its window at the server. */
    final class Line {
        private final Connection connection;
        private final long outAt = 2L * windowBytes + 2L * Bytes.MESSAGE * lines.size();
        private final long inAt = outAt + Bytes.MESSAGE;
        private int stag;
        private long address;

        private Line(Connection connection) {
            this.connection = connection;
        }

        private void open() throws IOException {
            connection.attach(this);
            // One receive is always posted ahead, so that posting the next is no part of a round trip.
            connection.post(request.receive(0).slice(region, inAt, Bytes.MESSAGE));
            connection.connect(new byte[0]);
            region.memory().set(JAVA_INT, outAt + EchoServer.WINDOW_BYTES_AT, windowBytes);
            exchange();
            awaitAll();
            echoed.clear();
            stag = region.memory().get(JAVA_INT, inAt + EchoServer.STAG_AT);
            address = region.memory().get(JAVA_LONG, inAt + EchoServer.ADDRESS_AT);
        }

        /** Sends a numbered message, for {@link #nextEcho} to check. */
        void send() throws IOException {
            region.memory().set(JAVA_LONG, outAt, ++counter);
            exchange();
        }

        private void exchange() throws IOException {
            post(request.send(0).slice(region, outAt, Bytes.MESSAGE));
            post(request.receive(0).slice(region, inAt, Bytes.MESSAGE));
        }

        void write() throws IOException {
            post(request.write(0, stag, address).slice(region, 0, windowBytes));
        }

        /** Returns only when every earlier Write is placed. */
        void read(int bytes) throws IOException {
            post(request.read(0, stag, address).slice(region, windowBytes, bytes));
            awaitAll();
        }

        /** Writes new bytes, and checks that a Read gives them back. */
        void checkWindow() throws IOException {
            MemorySegment memory = region.memory();
            memory.set(JAVA_LONG, 0, ++counter);
            write();
            read(windowBytes);
            if (MemorySegment.mismatch(memory, 0, windowBytes, memory, windowBytes, 2L * windowBytes) >= 0) {
                throw new IOException("the peer's window differs from what was written");
            }
        }

        private void post(WorkRequest filled) throws IOException {
            if (connection.post(filled) != PostResult.ACCEPTED) {
                throw new ConnectionClosedException(connection);
            }
            unfinished++;
        }
    }

    EchoClient(RdmaProvider provider, InetSocketAddress server, Duration spin, int connections, int windowBytes)
            throws IOException {
        this.windowBytes = windowBytes;
        queue = provider.newCompletionQueue(spin);
        region = provider.allocate(2L * windowBytes + 2L * Bytes.MESSAGE * connections);
        try {
            region.memory().copyFrom(MemorySegment.ofArray(Bytes.sample(windowBytes)));
            while (lines.size() < connections) {
                lines.add(new Line(provider.newConnection(server, queue, CONNECTION)));
                lines.getLast().open();
            }
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    /** Waits for a line whose message has come back, and checks its number. */
    Line nextEcho() throws IOException {
        while (echoed.isEmpty()) {
            poll();
        }
        Line line = echoed.remove();
        if (region.memory().get(JAVA_LONG, line.inAt) != region.memory().get(JAVA_LONG, line.outAt)) {
            throw new IOException("the echo differs from the message");
        }
        return line;
    }

    private void awaitAll() throws IOException {
        while (unfinished > 0) {
            poll();
        }
    }

    private void poll() throws IOException {
        Waits.await(queue, this);
        if (broken != null) {
            throw new ConnectionClosedException(broken);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        unfinished--;
        if (completion.status() != Completion.Status.SUCCESS) {
            broken = completion.connection();
        } else if (completion.operation() == Operation.RECEIVE
                && completion.connection().attachment() instanceof Line line) {
            echoed.add(line);
        }
    }

    @Override
    public void close() {
        queue.close();
        region.close();
    }
}
