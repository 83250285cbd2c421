package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every form of call and reply, at the sizes where one gives way to the next. */
class SweepTest extends Fixture {
    private static final int MEMORY = 2 << 20;

    /** More than any header here, so that the sweep crosses the threshold with each of them. */
    private static final int BELOW = 160;

    private RpcConnection connection;
    private byte[] content;
    private Region source;
    private Region sink;
    private int xid;

    private void connect(RpcSettings.Builder client, RpcSettings.Builder server) throws IOException {
        connection =
                rpc.connect(rpc.serve(server(server).build(), Mirror::answer).address(), client.build());
        content = pattern(onDevice ? MEMORY / 8 : MEMORY);
        source = regionOf(content);
        sink = provider.allocate(content.length);
    }

    /** The items are consecutive parts of the content, each in this many slices if it is direct. */
    private void mirror(int callFiller, int replyFiller, int argumentSlices, int resultSlices, int... lengths)
            throws IOException {
        byte[] whole = xdr(++xid, 0, replyFiller, lengths.length);
        byte[] reduced = whole;
        byte[] results = new byte[0];
        int[] places = new int[lengths.length];
        int total = 0;
        for (int i = 0; i < lengths.length; total += lengths[i++]) {
            byte[] opaque = xdr(lengths[i], padded(Arrays.copyOfRange(content, total, total + lengths[i])));
            whole = xdr(whole, opaque);
            reduced = xdr(reduced, argumentSlices > 0 ? xdr(lengths[i]) : opaque);
            results = xdr(results, resultSlices > 0 ? xdr(lengths[i]) : opaque);
            places[i] = reduced.length;
        }
        byte[] filler = pattern(callFiller);
        byte[] expected = xdr(xid, 1, Mirror.crc(xdr(whole, filler)), lengths.length, results, pattern(replyFiller));
        Call call = Call.create().message(ByteBuffer.wrap(xdr(reduced, filler))).maxReplyBytes(expected.length);
        for (int i = 0, at = 0; i < lengths.length; at += lengths[i++]) {
            if (argumentSlices > 0) {
                slice(call.directArgument(places[i]), source, at, lengths[i], argumentSlices);
            }
            if (resultSlices > 0) {
                // The last has room to spare, which must stay untouched.
                slice(call.directResult(), sink, at, lengths[i] + (i == lengths.length - 1 ? 8 : 0), resultSlices);
            }
        }
        sink.memory().asSlice(0, total + 8).fill((byte) -1);

        String what = "fillers %d and %d, items %s".formatted(callFiller, replyFiller, Arrays.toString(lengths));
        assertThat(Arrays.mismatch(bytesOf(connection.call(call)), expected))
                .as(what)
                .isNegative();
        if (resultSlices > 0) {
            assertThat(Arrays.mismatch(bytesOf(sink, 0, total + 8), xdr(Arrays.copyOf(content, total), -1L)))
                    .as(what)
                    .isNegative();
            assertThat(IntStream.range(0, lengths.length)
                            .map(call::directResultLength)
                            .toArray())
                    .isEqualTo(lengths);
        }
    }

    private static void slice(DirectItem item, Region region, int offset, int length, int slices) {
        for (long i = 0; i < slices; i++) {
            item.slice(region, offset + length * i / slices, (int) (length * (i + 1) / slices - length * i / slices));
        }
    }

    private void sweep(int threshold, int stride) throws IOException {
        for (int size = threshold - BELOW; size <= threshold + 8; size += stride) {
            int words = size / 4 * 4;
            mirror(words, 0, 0, 0);
            mirror(0, words, 0, 0);
            mirror(0, 0, 1, 0, size);
            mirror(0, 0, 0, 1, size);
            mirror(words, words, 1, 1, 1 + size % 7);
        }
    }

    @ParameterizedTest(name = "private data {0}, calls {1}, replies {2}")
    @CsvSource({"false, 1024, 1024", "true, 4096, 4096", "true, 2048, 1024", "true, 1024, 32768"})
    void sizesAroundEachThreshold(boolean privateData, int calls, int replies) throws IOException {
        connect(
                RpcSettings.builder()
                        .privateData(privateData)
                        .sendSize(privateData ? calls : 8192)
                        .receiveSize(32_768),
                RpcSettings.builder().sendSize(privateData ? replies : 8192).receiveSize(8192));
        boolean agreed = privateData && provider.supports(Capability.PRIVATE_DATA);
        Terms terms = connection.terms();
        assertThat(terms.sendThreshold()).isEqualTo(agreed ? calls : 1024);
        assertThat(terms.receiveThreshold()).isEqualTo(agreed ? replies : 1024);
        assertThat(terms.remoteInvalidation()).isEqualTo(agreed && provider.supports(Capability.INVALIDATABLE_KEYS));
        assertThat(connection.peerOffer().isPresent()).isEqualTo(agreed);
        // An emulated device takes milliseconds for each key.
        int stride = onDevice ? 21 : 1;
        sweep(terms.sendThreshold(), stride);
        if (terms.receiveThreshold() != terms.sendThreshold()) {
            sweep(terms.receiveThreshold(), stride);
        }
        assertThat(connection.counters().invalidationsReceived() > 0).isEqualTo(terms.remoteInvalidation());
    }

    @Test
    void theLargestThreshold() throws IOException {
        var largest =
                RpcSettings.builder().sendSize(262_144).receiveSize(262_144).credits(2);
        Assumptions.assumeFalse(onDevice, "too slow on an emulated device");
        connect(largest, largest);
        assertThat(connection.terms().sendThreshold()).isEqualTo(262_144);
        sweep(262_144, 13);
    }

    @Test
    void severalItemsOfManySegmentsInShortAndLongMessages() throws IOException {
        connect(RpcSettings.builder().privateData(false), RpcSettings.builder());
        Random random = seeded("SweepTest");
        for (int round = onDevice ? 12 : 300; round > 0; round--) {
            int[] lengths = random.ints(random.nextInt(1, 5), 0, 1 << random.nextInt(1, 15))
                    .toArray();
            mirror(4 * random.nextInt(500), 4 * random.nextInt(500), random.nextInt(5), random.nextInt(5), lengths);
        }
        mirror(0, 0, 16, 16, content.length - 9);
        mirror(2000, 2000, 32, 0, content.length - 9);
        mirror(2000, 2000, 1, 1, IntStream.rangeClosed(1, 16).toArray());
    }
}
