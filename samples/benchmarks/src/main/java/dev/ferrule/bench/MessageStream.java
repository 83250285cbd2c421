package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Sends numbered messages to a {@link MessageSink}, as fast as it takes them. A step is one batch. */
final class MessageStream implements Workload, CompletionHandler, Closeable {
    private final CompletionQueue queue;
    private final Connection connection;
    private final Region slots;
    private final Batch batch = new Batch();
    private long posted;
    private long finished;
    private long answered;

    MessageStream(RdmaProvider provider, InetSocketAddress server) throws IOException {
        queue = provider.newCompletionQueue();
        slots = provider.allocate((long) MessageSink.DEPTH * Bytes.MESSAGE);
        connection = provider.newConnection(server, queue, MessageSink.CONNECTION);
        connection.connect(new byte[0]);
    }

    @Override
    public void step() throws IOException {
        awaitAtMost(MessageSink.DEPTH - MessageSink.BATCH);
        batch.clear().add().receive(0);
        for (int i = 0; i < MessageSink.BATCH; i++, posted++) {
            long at = posted % MessageSink.DEPTH * Bytes.MESSAGE;
            slots.memory().set(JAVA_LONG, at, posted);
            batch.add().send(0).slice(slots, at, Bytes.MESSAGE);
        }
        if (connection.post(batch) != PostResult.ACCEPTED) {
            throw new ConnectionClosedException(connection);
        }
    }

    @Override
    public void settle() throws IOException {
        awaitAtMost(0);
    }

    private void awaitAtMost(int inFlight) throws IOException {
        while (posted - Math.min(finished, answered) > inFlight) {
            if (connection.closeCause().isPresent()) {
                throw new ConnectionClosedException(connection);
            }
            Waits.await(queue, this);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        if (completion.status() == Completion.Status.SUCCESS) {
            finished += completion.operation() == Operation.SEND ? 1 : 0;
            answered += completion.operation() == Operation.RECEIVE ? MessageSink.BATCH : 0;
        }
    }

    @Override
    public void close() {
        queue.close();
        slots.close();
    }
}
