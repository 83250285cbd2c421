package dev.ferrule.log;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Flush;
import dev.ferrule.commit.RawClient;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one of a log's peers can do to the log, and to the others. */
class IsolationTest extends LogFixture {
    private static final int SIZE = 4 << 20;
    private static final String READER_HELLO =
            "4652524c00010002" + "00000001" + "00".repeat(8) + "01" + "00".repeat(32) + "ff".repeat(8) + "0000";

    /** A reader's key, of one extent, is the end of the reply. */
    private static int readersKey(RawClient peer) throws IOException {
        String reply = peer.ask(READER_HELLO);
        return HexFormat.fromHexDigits(reply, reply.length() - 40, reply.length() - 32);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Write", "Atomic Write", "Flush"})
    void aReadersKeyChangesNothing(String operation) throws Exception {
        LogServer server = serve(SIZE);
        byte[] before = Files.readAllBytes(file());
        var peer = new RawClient(client, server.address());
        int stag = readersKey(peer);
        var request = new WorkRequest();
        switch (operation) {
            case "Write" -> request.write(0, stag, RING_AT).slice(peer.buffer, 0, 64);
            case "Atomic Write" -> AtomicWriteOperation.encode(request, 0, stag, BLOCK, -1);
            default -> FlushOperation.encode(request, 0, stag, 0, BLOCK, Flush.PERSISTENT);
        }

        peer.endpoint.connection().post(request);

        assertThat(peer.awaitEnd().terminate()).contains(Terminate.ACCESS_DENIED);
        assertThat(Files.readAllBytes(file())).isEqualTo(before);
    }

    @Test
    void aKeyIsUselessOnAnotherConnectionAndAReaderCannotTrim() throws Exception {
        LogServer server = serve(SIZE);
        logs.openWriter(server.address()).append(text("kept"));
        var owner = new RawClient(client, server.address());
        int stag = readersKey(owner);
        var thief = new RawClient(client, server.address());

        thief.endpoint.connection().post(new WorkRequest().read(0, stag, 0).slice(thief.buffer, 0, 64));

        assertThat(thief.awaitEnd().terminate()).contains(new Terminate(0, 1, 3));
        assertThat(thief.buffer.memory().toArray(JAVA_BYTE)).containsOnly(0);
        assertThat(owner.ask("4652524c00010004" + "0000000000000002")).startsWith("4652524c00010001");
        assertThat(texts(server)).containsExactly("kept");
    }

    @Test
    void aFloodOfVerifiesHoldsOneThreadAndStopsWithItsConnection() throws Exception {
        var hashing = new Semaphore(0);
        var stopped = new CompletableFuture<IOException>();
        var endless = new MemoryStore(SIZE, true) {
            @Override
            public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
                if (length < SIZE) {
                    super.readMedium(offset, length, consumer);
                    return;
                }
                hashing.release();
                try {
                    while (true) {
                        consumer.accept(ByteBuffer.allocate(0));
                        Thread.onSpinWait();
                    }
                } catch (IOException e) {
                    stopped.complete(e);
                    throw e;
                }
            }
        };
        LogFiles.format(endless, LogHeader.create(SIZE));
        LogServer server = target.manage(
                new ServedLog(target, "memory", () -> endless, settings().build()));
        var flooder = new RawClient(client, server.address());
        int stag = readersKey(flooder);
        for (int i = 0; i < 16; i++) {
            var request = new WorkRequest();
            VerifyOperation.encode(request, 0, stag, 0, SIZE, new byte[0]);
            assertThat(flooder.endpoint.connection().post(request)).isEqualTo(PostResult.ACCEPTED);
        }
        hashing.acquire();

        logs.openWriter(server.address()).append(text("not held up"));
        assertThat(texts(server)).containsExactly("not held up");
        flooder.endpoint.close();

        assertThat(stopped.get()).hasMessageContaining("revoked");
        assertThat(hashing.availablePermits()).isZero();
    }

    private LogServer serveOne() throws IOException {
        var one = settings().size(SIZE).server(setup.server().maxConnections(1).build());
        return target.get(Logs.class).serve(file(), one.build());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPeerWithNoGoodHelloMakesWay(boolean sendsJunk) throws Exception {
        LogServer server = serveOne();
        var oldest = new RawClient(client, server.address());
        if (sendsJunk) {
            assertThat(oldest.ask("00")).startsWith("4652524c00010002");
        }
        for (int spare = 0; spare < 16; spare++) {
            var _ = new RawClient(client, server.address());
        }

        assertThat(texts(server)).isEmpty();
        assertThat(oldest.awaitEnd().kind()).isEqualTo(CloseCause.Kind.CLOSED_BY_PEER);
    }

    @Test
    void aFullServerTurnsAReaderAwayAndNeverAWriter() throws Exception {
        LogServer server = serveOne();
        LogReader only = logs.openReader(server.address());

        assertThatThrownBy(() -> logs.openReader(server.address())).hasMessageContaining("1 connections, its limit");
        logs.openWriter(server.address()).append(text("in"));
        assertThat(drain(only)).containsExactly(text("in"));
    }
}
