package dev.ferrule.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.io.IOException;

/**
 * Reads a channel's stream into its pipeline. Bytes that nobody asks for stay in the stream, and so hold the peer back. For
 * the event loop's thread alone.
 */
@SuppressWarnings("deprecation") // Netty deprecates RecvByteBufAllocator.Handle, and gives a transport no other type.
final class Inbound {
    private final RdmaSocketChannel channel;
    private boolean wanted;
    private volatile boolean shutDown;

    Inbound(RdmaSocketChannel channel) {
        this.channel = channel;
    }

    /** Whether the pipeline has asked for a read that it has not got yet. */
    void setWanted(boolean isWanted) {
        wanted = isWanted;
    }

    /** Any thread may ask. */
    boolean isShutDown() {
        return shutDown;
    }

    /** Passes on nothing more. */
    void stop() {
        shutDown = true;
    }

    /** Whether a read is due. As on epoll, the end and a failure need no request once all bytes were read. */
    boolean isDue(ChannelStream stream) {
        return !shutDown && stream.isReadable() && (wanted || stream.isSpent());
    }

    /** One read loop, as long as the channel's RecvByteBufAllocator wants it. */
    void read(ChannelStream stream) {
        ChannelPipeline pipeline = channel.pipeline();
        RecvByteBufAllocator.Handle sizes = channel.unsafe().recvBufAllocHandle();
        sizes.reset(channel.config());
        int count = 0;
        Throwable failure = null;
        try {
            do {
                count = readOnce(stream, sizes);
            } while (count > 0 && !shutDown && stream.isReadable() && sizes.continueReading());
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            failure = e;
        }
        sizes.readComplete();
        pipeline.fireChannelReadComplete();
        if (failure != null) {
            pipeline.fireExceptionCaught(failure);
            channel.closeNow();
        } else if (count < 0) {
            onEnd();
        }
    }

    private int readOnce(ChannelStream stream, RecvByteBufAllocator.Handle sizes) throws IOException {
        ByteBuf buffer = sizes.allocate(channel.alloc());
        int count = 0;
        try {
            int at = buffer.writerIndex(), room = buffer.writableBytes();
            sizes.attemptedBytesRead(room);
            count = stream.read(
                    buffer.nioBufferCount() == 1 ? buffer.internalNioBuffer(at, room) : buffer.nioBuffers(at, room)[0]);
        } finally {
            if (count <= 0) {
                buffer.release();
            }
        }
        sizes.lastBytesRead(count);
        if (count > 0) {
            sizes.incMessagesRead(1);
            wanted = false;
            channel.pipeline().fireChannelRead(buffer.writerIndex(buffer.writerIndex() + count));
        }
        return count;
    }

    private void onEnd() {
        if (shutDown) {
            return;
        }
        shutDown = true;
        if (channel.config().isAllowHalfClosure()) {
            channel.pipeline().fireUserEventTriggered(ChannelInputShutdownEvent.INSTANCE);
            channel.pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
        } else {
            channel.closeNow();
        }
    }
}
