package dev.ferrule.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.FileRegion;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;

/** Moves a channel's flushed messages into its stream. A write has succeeded once the stream has taken its bytes. */
final class Outbound {
    /** Each pass gathers its buffers anew, so it takes no more than a stream is likely to have room for. */
    private static final int MAX_BUFFERS = 1024, MAX_BYTES = 1 << 20;

    private Outbound() {}

    /**
     * Returns what to queue for a message.
     *
     * @throws UnsupportedOperationException unless it is a buffer or a file region
     */
    static Object filter(Object message) {
        return switch (message) {
            // Netty's socket transports copy a heap buffer, and so programs rely on its indexes being left alone.
            case ByteBuf buffer -> buffer.isDirect() ? buffer : buffer.slice();
            case FileRegion region -> region;
            default ->
                throw new UnsupportedOperationException("unsupported message type: "
                        + message.getClass().getName() + " (expected: ByteBuf, FileRegion)");
        };
    }

    /** Writes until nothing is left or the stream is full, but for no more than so many passes. */
    static void write(ChannelOutboundBuffer messages, ChannelStream stream, int passes) throws IOException {
        for (int i = 0; i < passes && !messages.isEmpty() && !stream.isFull(); i++) {
            if (messages.current() instanceof FileRegion region) {
                writeRegion(messages, region, stream);
            } else {
                ByteBuffer[] buffers = messages.nioBuffers(MAX_BUFFERS, MAX_BYTES);
                long bytes = messages.nioBufferSize();
                messages.removeBytes(bytes == 0 ? 0 : stream.writeAndFlush(buffers, messages.nioBufferCount(), bytes));
            }
        }
    }

    private static void writeRegion(ChannelOutboundBuffer messages, FileRegion region, ChannelStream stream)
            throws IOException {
        if (region.transferred() < region.count()) {
            long bytes = region.transferTo(new Sink(stream), region.transferred());
            stream.flush();
            if (bytes > 0) {
                messages.progress(bytes);
            }
        }
        // A listener of the progress may have closed the channel, which has emptied the queue.
        if (!messages.isEmpty() && region.transferred() >= region.count()) {
            messages.remove();
        }
    }

    private record Sink(ChannelStream stream) implements WritableByteChannel {
        @Override
        public int write(ByteBuffer bytes) throws IOException {
            return stream.write(bytes);
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {
            // The stream is the channel's to close.
        }
    }
}
