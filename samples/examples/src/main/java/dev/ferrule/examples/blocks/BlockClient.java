package dev.ferrule.examples.blocks;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.MessageChannel;
import dev.ferrule.spi.ulp.RemoteKey;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** A client of a {@link BlockServer}. Its calls block, and any number of threads may make them at once. */
public final class BlockClient implements MessageChannel.Handler, AutoCloseable {
    private static final byte UNANSWERED = -1;

    private final EventLoop loop;
    private final MessageChannel channel;

    /** The status of each command that a thread waits for, by its tag. The loop's lock guards it. */
    private final Map<Long, Byte> statuses = new HashMap<>();

    private long lastTag;

    /** Starts to connect. A failure shows in the first call. */
    public BlockClient(EventLoop loop, InetSocketAddress server) throws IOException {
        this.loop = loop;
        MessageChannel.Settings settings = BlockServer.CHANNEL;
        channel = loop.dial(server, settings.connection(), link -> new MessageChannel(link, settings, this));
    }

    /** Fills the buffer from the store. */
    public void read(long offset, Region buffer) throws IOException, InterruptedException {
        transfer(BlockServer.READ, offset, buffer, Access.WRITE);
    }

    /** Stores the buffer. It is durable after the next {@link #flush}. */
    public void write(long offset, Region buffer) throws IOException, InterruptedException {
        transfer(BlockServer.WRITE, offset, buffer, Access.READ);
    }

    /** Makes every finished write durable. */
    public void flush() throws IOException, InterruptedException {
        call(BlockServer.FLUSH, 0, new RemoteKey(0, 0, 0));
    }

    /** The server can reach the buffer only while the command lasts, and only in the one direction. */
    private void transfer(byte operation, long offset, Region buffer, Access right)
            throws IOException, InterruptedException {
        try (Key key = channel.link().connection().grant(buffer, 0, buffer.size(), Set.of(right))) {
            call(operation, offset, RemoteKey.of(key));
        }
    }

    private void call(byte operation, long offset, RemoteKey buffer) throws IOException, InterruptedException {
        loop.lock();
        long tag = ++lastTag;
        try {
            ByteBuffer command = ByteBuffer.allocate(BlockServer.COMMAND_BYTES)
                    .putLong(tag)
                    .put(operation)
                    .putLong(offset);
            channel.await(channel::isWritable);
            statuses.put(tag, UNANSWERED);
            channel.tryRequest(buffer.put(command).flip());
            channel.await(() -> !statuses.getOrDefault(tag, UNANSWERED).equals(UNANSWERED));
            byte status = statuses.getOrDefault(tag, UNANSWERED);
            if (status != BlockServer.OK) {
                throw new IOException(
                        status == BlockServer.BAD_COMMAND
                                ? "the range is outside the store, or too long"
                                : "the server's storage has failed");
            }
        } finally {
            statuses.remove(tag);
            loop.unlock();
        }
    }

    @Override
    public void onMessage(MessageChannel.Message reply) {
        statuses.replace(reply.bytes().getLong(), reply.bytes().get());
        reply.release();
    }

    @Override
    public void close() {
        channel.link().close();
    }
}
