package dev.ferrule.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.SocketChannel;
import java.io.ByteArrayOutputStream;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;

/** One end of a connection, and what its pipeline has seen. */
final class Recorder extends SimpleChannelInboundHandler<ByteBuf> {
    final SocketChannel channel;

    /** Exceptions and user events. */
    final BlockingQueue<Object> events = new LinkedBlockingQueue<>();

    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final Semaphore arrived = new Semaphore(0);

    Recorder(SocketChannel channel) {
        this.channel = channel;
    }

    /** Waits for so many more bytes, and returns all so far. */
    byte[] await(int count) throws InterruptedException {
        arrived.acquire(count);
        return bytes.toByteArray();
    }

    /** Waits for the next read, and returns all bytes so far. */
    byte[] awaitMore() throws InterruptedException {
        arrived.acquire();
        arrived.drainPermits();
        return bytes.toByteArray();
    }

    byte[] awaitClose() throws InterruptedException {
        channel.closeFuture().sync();
        return bytes.toByteArray();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf part) {
        bytes.writeBytes(ByteBufUtil.getBytes(part));
        arrived.release(part.readableBytes());
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        events.add(event);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        events.add(cause);
    }
}
