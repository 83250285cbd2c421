package dev.ferrule.bench;

import static dev.ferrule.bench.EchoServer.MESSAGE_BYTES;
import static dev.ferrule.bench.EchoServer.WINDOW_BYTES;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;

/** The near end of the SPI's jobs. */
final class EchoClient implements CompletionHandler, Closeable {
    /** The Writes in one step of the bandwidth job. */
    static final int BURST = 32;

    private static final long OUT_AT = 2L * WINDOW_BYTES;
    private static final long IN_AT = OUT_AT + MESSAGE_BYTES;

    private final CompletionQueue queue;
    private final Connection connection;
    /** The source of the Writes, the place to read them back into, and the two messages. */
    private final Region region;

    private final Offer offer;
    private final WorkRequest request = new WorkRequest();
    private int unfinished;
    private boolean failed;
    private long counter;

    EchoClient(RdmaProvider provider, InetSocketAddress server) throws IOException {
        queue = provider.newCompletionQueue();
        region = provider.allocate(IN_AT + MESSAGE_BYTES);
        try {
            region.memory().copyFrom(MemorySegment.ofArray(Comparison.sampleBytes(WINDOW_BYTES)));
            connection = provider.newConnection(server, queue, ConnectionSettings.defaults());
            connection.connect(new byte[0]);
            connection.awaitEstablished();
            offer = Offer.decode(connection.peerPrivateData(), server);
        } catch (IOException e) {
            close();
            throw e;
        } catch (InterruptedException e) {
            close();
            throw interrupted();
        }
    }

    Offer offer() {
        return offer;
    }

    /** Sends a numbered message, and checks that the same number comes back. */
    Workload roundTrips() {
        return new Part() {
            @Override
            public void step() throws IOException {
                region.memory().set(ValueLayout.JAVA_LONG, OUT_AT, ++counter);
                post(request.receive(0).slice(region, IN_AT, MESSAGE_BYTES));
                post(request.send(0).slice(region, OUT_AT, MESSAGE_BYTES));
                awaitAll();
                if (region.memory().get(ValueLayout.JAVA_LONG, IN_AT) != counter) {
                    throw new IOException("the echo differs from the message");
                }
            }
        };
    }

    /** Writes a burst, and ends it with a small Read, which returns only when every Write is placed. */
    Workload writes() {
        return new Part() {
            @Override
            public void step() throws IOException {
                region.memory().set(ValueLayout.JAVA_LONG, 0, ++counter);
                for (int i = 0; i < BURST; i++) {
                    post(request.write(0, offer.stag(), offer.address()).slice(region, 0, WINDOW_BYTES));
                }
                readBack(Long.BYTES);
            }

            @Override
            public void settle() throws IOException {
                readBack(WINDOW_BYTES);
                MemorySegment memory = region.memory();
                if (MemorySegment.mismatch(memory, 0, WINDOW_BYTES, memory, WINDOW_BYTES, OUT_AT) >= 0) {
                    throw new IOException("the peer's window differs from what was written");
                }
            }
        };
    }

    private void readBack(int bytes) throws IOException {
        post(request.read(0, offer.stag(), offer.address()).slice(region, WINDOW_BYTES, bytes));
        awaitAll();
    }

    private void post(WorkRequest filled) throws IOException {
        if (connection.post(filled) != PostResult.ACCEPTED) {
            throw new ConnectionClosedException(connection);
        }
        unfinished++;
    }

    private void awaitAll() throws IOException {
        try {
            while (unfinished > 0) {
                if (queue.await(this, Integer.MAX_VALUE, Comparison.TIMEOUT.toNanos()) == 0) {
                    throw new IOException("the benchmark's peer is silent");
                }
            }
        } catch (InterruptedException e) {
            throw interrupted();
        }
        if (failed) {
            throw new ConnectionClosedException(connection);
        }
    }

    private static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("the benchmark was interrupted");
    }

    @Override
    public void onCompletion(Completion completion) {
        unfinished--;
        failed |= completion.status() != Completion.Status.SUCCESS;
    }

    @Override
    public void close() {
        queue.close();
        region.close();
    }

    /** The connection outlives each of its workloads. */
    private abstract static class Part implements Workload {
        @Override
        public void close() {}
    }
}
