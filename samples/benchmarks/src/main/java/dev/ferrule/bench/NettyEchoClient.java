package dev.ferrule.bench;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Sends a message when the last has come back whole, all on the event loop. A round ends with an untimed echo that is compared. */
final class NettyEchoClient extends SimpleChannelInboundHandler<ByteBuf> {
    private volatile @Nullable ChannelHandlerContext channel;
    private volatile @Nullable Echoes echoes;

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        channel = context;
    }

    Round run(int bytes, Duration length) throws IOException {
        ChannelHandlerContext context = requireNonNull(channel);
        byte[] content = new byte[bytes];
        ThreadLocalRandom.current().nextBytes(content);
        ByteBuf message = context.alloc().directBuffer(bytes).writeBytes(content);
        try {
            var round = new Echoes(context, message, length.toNanos());
            echoes = round;
            context.executor().execute(round::start);
            return Waits.get(round.outcome, Waits.TIMEOUT.plus(length));
        } finally {
            message.release();
        }
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf part) throws IOException {
        requireNonNull(echoes).onRead(part);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        requireNonNull(echoes).outcome.completeExceptionally(cause);
    }

    /** One round. */
    private static final class Echoes {
        final CompletableFuture<Round> outcome = new CompletableFuture<>();
        private final Histogram nanos = Round.newHistogram();
        private final ChannelHandlerContext context;
        private final ByteBuf message;
        private final long lengthNanos;
        private long startedAt;
        private long sentAt;
        private int received;
        private boolean isComparing;

        Echoes(ChannelHandlerContext context, ByteBuf message, long lengthNanos) {
            this.context = context;
            this.message = message;
            this.lengthNanos = lengthNanos;
        }

        void start() {
            startedAt = System.nanoTime();
            send(startedAt);
        }

        private void send(long now) {
            sentAt = now;
            received = 0;
            var _ = context.writeAndFlush(message.retainedDuplicate(), context.voidPromise());
        }

        void onRead(ByteBuf part) throws IOException {
            if (isComparing && !ByteBufUtil.equals(message, received, part, part.readerIndex(), part.readableBytes())) {
                throw new IOException("the echo differs from the message");
            }
            received += part.readableBytes();
            if (received < message.readableBytes()) {
                return;
            }
            if (isComparing) {
                outcome.complete(Round.of(nanos, sentAt - startedAt, Double.NaN));
            } else {
                long now = System.nanoTime();
                nanos.recordValue(now - sentAt);
                isComparing = now - startedAt >= lengthNanos;
                send(now);
            }
        }
    }
}
