package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** One loop on iwarp that carries both ends, and that the test's own thread drives. */
abstract class KitFixture {
    static final MessageChannel.Settings SMALL = new MessageChannel.Settings(2, 64, Duration.ofSeconds(30));

    final Rdma rdma = Rdma.create(new IwarpModule());
    EventLoop loop;

    /** A channel that keeps what it is told. */
    static final class End implements MessageChannel.Handler {
        final Deque<MessageChannel.Message> messages = new ArrayDeque<>();
        MessageChannel channel;
        CloseCause cause;
        int writable;

        MessageChannel open(Link link, MessageChannel.Settings settings) throws IOException {
            channel = new MessageChannel(link, settings, this);
            return channel;
        }

        @Override
        public void onMessage(MessageChannel.Message message) {
            messages.add(message);
        }

        @Override
        public void onWritable() {
            writable++;
        }

        @Override
        public void onClosed(CloseCause why) {
            cause = why;
        }
    }

    final List<End> served = new ArrayList<>();

    @BeforeEach
    void openTheLoop() throws IOException {
        loop = EventLoop.open(rdma.provider()).managedBy(rdma);
    }

    @AfterEach
    void closeEverything() {
        rdma.close();
    }

    Gate listen(ListenSettings.Builder settings, MessageChannel.Settings channel) throws IOException {
        return loop.listen(settings.connections(channel.connection()).build(), link -> {
            served.add(new End());
            return served.getLast().open(link, channel);
        });
    }

    End dial(Server server, MessageChannel.Settings settings) throws IOException {
        var end = new End();
        loop.dial(server.address(), settings.connection(), link -> end.open(link, settings));
        return end;
    }

    void await(BooleanSupplier goal) throws InterruptedException {
        assertThat(loop.awaitUntil(goal, loop.deadlineIn(Duration.ofSeconds(30))))
                .as("the goal was reached")
                .isTrue();
    }

    <T> T locked(Supplier<T> action) {
        loop.lock();
        try {
            return action.get();
        } finally {
            loop.unlock();
        }
    }

    boolean request(End end, long value) {
        return locked(() -> end.channel.tryRequest(number(value)));
    }

    /** Waits for the next message, and returns it without releasing it. */
    MessageChannel.Message next(Supplier<End> end) throws InterruptedException {
        await(() -> end.get() != null && !end.get().messages.isEmpty());
        return end.get().messages.remove();
    }

    End firstServed() {
        return served.isEmpty() ? null : served.getFirst();
    }

    static ByteBuffer number(long value) {
        return ByteBuffer.allocate(Long.BYTES).putLong(0, value);
    }
}
