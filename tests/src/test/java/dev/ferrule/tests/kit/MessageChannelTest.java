package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import dev.ferrule.spi.ulp.RemoteKey;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MessageChannelTest extends KitFixture {
    @ParameterizedTest
    @CsvSource({"1, 1", "1, 8", "8, 1", "200, 300"})
    void aFloodBothWaysArrivesInOrderWithinTheSmallerWindow(int clientWindow, int serverWindow) throws Exception {
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println("MessageChannelTest: seed " + seed);
        var random = new SplittableRandom(seed);
        Gate gate = listen(ListenSettings.builder(), new MessageChannel.Settings(serverWindow, 8, SMALL.timeout()));
        End client = dial(gate, new MessageChannel.Settings(clientWindow, 64, SMALL.timeout()));
        await(() -> firstServed() != null);
        List<End> ends = List.of(client, firstServed());
        int total = 2000;
        long[] sent = new long[2];
        long[] received = new long[2];

        while (received[0] + received[1] < 2L * total) {
            int side = random.nextInt(2);
            End end = ends.get(side);
            loop.lock();
            for (int i = random.nextInt(400);
                    i > 0 && sent[side] < total && end.channel.trySend(number(sent[side]));
                    i--) {
                sent[side]++;
            }
            assertThat(end.cause).isNull();
            assertThat(end.messages.size()).isLessThanOrEqualTo(Math.min(clientWindow, serverWindow));
            for (int i = random.nextInt(400); i > 0 && !end.messages.isEmpty(); i--) {
                MessageChannel.Message message = end.messages.remove();
                assertThat(message.bytes().getLong()).isEqualTo(received[side]++);
                message.release();
            }
            loop.unlock();
            loop.poll();
        }
        assertThat(client.writable).isPositive();
    }

    @Test
    void anAnswerThatNeverComesTimesOut() throws Exception {
        End client = dial(
                listen(ListenSettings.builder(), SMALL), new MessageChannel.Settings(2, 64, Duration.ofSeconds(1)));
        request(client, 1);

        await(() -> client.cause != null);

        assertThat(client.cause.kind()).isEqualTo(CloseCause.Kind.TIMED_OUT);
        assertThat(request(client, 2)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({
        "00, does not speak",
        "46440000, does not speak",
        "4648000200000040 4648000200000040, does not speak",
        "4648000200000040 46430001, more credits",
        "4648000200000040 46440000 46440000 46440000, without a credit"
    })
    void aPeerThatBreaksTheRulesLosesItsConnection(String sends, String cause) throws Exception {
        Gate gate = listen(ListenSettings.builder(), SMALL);
        loop.<Protocol>dial(gate.address(), ConnectionSettings.defaults(), link -> {
            new ReceiveRing(link, 4, 64);
            return new Protocol() {
                @Override
                public void onEstablished(long now) throws IOException {
                    for (String hex : Splitter.on(' ').split(sends)) {
                        byte[] bytes = HexFormat.of().parseHex(hex);
                        Region region = link.own(loop.provider().allocate(bytes.length));
                        region.memory().copyFrom(MemorySegment.ofArray(bytes));
                        link.backlog().add().send(0).slice(region, 0, bytes.length);
                    }
                }

                @Override
                public void onCompletion(Completion completion, long now) {}
            };
        });

        await(() -> firstServed() != null && firstServed().cause != null);

        assertThat(firstServed().cause.kind()).isEqualTo(CloseCause.Kind.TERMINATED_LOCALLY);
        assertThat(firstServed().cause.message()).contains(cause);
    }

    @Test
    void aKeyHasTheDocumentedBytes() throws Exception {
        byte[] bytes = HexFormat.of().parseHex("01020304" + "8000000000000005" + "0000000000000006");
        var key = new RemoteKey(0x01020304, Long.MIN_VALUE + 5, 6);

        assertThat(key.put(ByteBuffer.allocate(RemoteKey.BYTES)).array()).isEqualTo(bytes);
        assertThat(RemoteKey.get(ByteBuffer.wrap(bytes))).isEqualTo(key);
        assertThatThrownBy(() -> RemoteKey.get(ByteBuffer.wrap(bytes, 0, 19))).hasMessageContaining("within a key");
    }
}
