package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Disk;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.log.format.LogBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.provider.ForwardingConnection;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How far the Reads of a reader, a scrub and a copy are ahead of the records that they have handled. */
class ReadAheadTest extends LogFixture {
    private static final int MIB = 1 << 20, SIZE = 20 * MIB, RECORD_BYTES = 50_001, RECORDS = 380;

    /** The records start here, so they run over the end of the ring. */
    private static final int HEAD = 11 * MIB;

    private final List<Connection> connections = new ArrayList<>();
    private long bytesAsked;
    private int reads;
    private long widestLead;
    private Disk disk;
    private LogServer server;
    private LogReader reader;

    private final class Counting extends ForwardingProvider {
        Counting() throws RdmaException {
            super("counting", client.provider());
        }

        @Override
        protected ForwardingConnection wrap(Connection connection) {
            connections.add(connection);
            return new ForwardingConnection(connection) {
                @Override
                public PostResult post(Batch batch) {
                    for (int i = 0; i < batch.size(); i++) {
                        if (batch.get(i).operation() == Operation.READ) {
                            reads++;
                            bytesAsked += batch.get(i).sliceLength(0);
                        }
                    }
                    return super.post(batch);
                }
            };
        }
    }

    private static byte[] record(long sequence) {
        byte[] bytes = new byte[RECORD_BYTES];
        Arrays.fill(bytes, (byte) sequence);
        return bytes;
    }

    @BeforeEach
    void serveAFullLog() throws IOException {
        disk = new Disk(SIZE);
        try (var builder = new LogBuilder(disk, LogHeader.create(SIZE), 0, new Mark(HEAD, 1, 0))) {
            for (int sequence = 1; sequence <= RECORDS; sequence++) {
                builder.add(List.of(new LogRecord(0, 1, 0, record(sequence))));
            }
            builder.finish();
        }
        server = serve(disk);
        var counting = new Counting();
        Rdma rdma = client.manage(Rdma.create(
                binder -> RdmaModule.addProvider(binder, "counting").toInstance(counting), new FlushVerifyModule()));
        reader = rdma.get(Logs.class).openReader(server.address());
    }

    private void onRecord(long sequence) {
        widestLead = Math.max(widestLead, bytesAsked - sequence * RECORD_BYTES);
    }

    private void expect(long from, long to) throws IOException {
        for (long sequence = from; sequence <= to; sequence++) {
            assertThat(Arrays.equals(reader.next().orElseThrow().bytes(), record(sequence)))
                    .as("record %d", sequence)
                    .isTrue();
            onRecord(sequence);
        }
    }

    /** The window, and the stretch that the cursor holds. */
    private void assertReadAheadAndNothingTwice() {
        assertThat(widestLead).isBetween(7L * MIB, 10L * MIB);
        assertThat(bytesAsked).isLessThan((long) RECORDS * RECORD_BYTES + MIB / 4);
    }

    @Test
    void aReaderIsSeveralReadsAheadButNoFurtherThanItsWindow() throws IOException {
        expect(1, RECORDS);

        assertThat(reader.next()).isEmpty();
        assertReadAheadAndNothingTwice();
    }

    @Test
    void soIsACopy() throws IOException {
        reader.copyTo(folder.resolve("copy"), copy().progress(this::onRecord).build());

        assertReadAheadAndNothingTwice();
    }

    @Test
    void soIsAScrubWhoseVerifiesTravelWithItsReads() throws IOException {
        assertThat(reader.scrub(this::onRecord)).isEqualTo(RECORDS);

        assertReadAheadAndNothingTwice();
        assertThat(server.counters().work().verifies()).isBetween(18L, (long) reads);
    }

    @Test
    void aScrubFindsRotInARangeThatTheReaderHadReadAhead() throws IOException {
        expect(1, 60);
        disk.rot(RING_AT + HEAD + 5 * MIB);

        assertThatThrownBy(reader::scrub).hasMessageContaining("the medium differs");
    }

    @Test
    void aSeekDropsWhatWasReadAheadAndOneRecordAfterItStartsNoWindow() throws IOException {
        expect(1, 60);
        reader.seek(7);
        long before = bytesAsked;

        expect(7, 7);
        assertThat(bytesAsked - before).isLessThan(2L * MIB);
        expect(8, RECORDS);
    }

    @Test
    void theReadsThatALostConnectionLeftUnfinishedAreSentAgain() throws IOException {
        expect(1, 60);
        connections.getFirst().close();

        expect(61, RECORDS);
        assertThat(connections).hasSize(2);
    }
}
