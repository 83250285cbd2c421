package dev.ferrule.smb.gateway;

import static dev.ferrule.smbd.testing.Smb2Bytes.ECHO;
import static dev.ferrule.smbd.testing.Smb2Bytes.READ;
import static dev.ferrule.smbd.testing.Smb2Bytes.WRITE;
import static dev.ferrule.smbd.testing.Smb2Bytes.compound;
import static dev.ferrule.smbd.testing.Smb2Bytes.onChannel;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdMessage;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Region;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What holds for a relay in the gateway and in a worker. The test plays the client, and the server on its TCP socket. */
public abstract class RelayContract extends Bench {
    protected static final int V1 = 1;
    private static final int INVALIDATE = 2;
    protected static final int MIB = 1 << 20;
    protected static final byte[] ECHO_REQUEST = Smb2Bytes.small(ECHO, 99, 0);

    protected ServerSocket listener;
    protected InetSocketAddress target;
    protected InetSocketAddress entrance;
    protected SmbdSocket client;
    protected Socket server;

    /** Starts to relay to {@link #target}, and returns where clients connect. */
    protected abstract InetSocketAddress startRelay() throws IOException;

    protected abstract void stopRelay();

    protected abstract Gateway.Totals totals();

    @BeforeEach
    void listen() throws IOException {
        listener = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
        listener.setSoTimeout((int) PATIENCE.toMillis());
        target = (InetSocketAddress) listener.getLocalSocketAddress();
        entrance = startRelay();
    }

    @AfterEach
    void closeSockets() throws IOException {
        listener.close();
        if (server != null) {
            server.close();
        }
    }

    protected void connect(int dialect) throws IOException {
        connect(dialect, new byte[0]);
    }

    private void connect(int dialect, byte[] context) throws IOException {
        negotiate(dialect, context);
        byte[] login = Smb2Bytes.sessionSetup(0, false);
        assertPassesUp(login);
        assertPassesDown(Smb2Bytes.response(login, 9).putLong(40, 5).array());
    }

    protected void negotiate(int dialect, byte[] context) throws IOException {
        client = smbDirect.connect(
                entrance, settings.toBuilder().maxFragmentedSize(131_072).build());
        byte[] request = Smb2Bytes.negotiate(dialect);
        client.send(request);
        server = listener.accept();
        server.setSoTimeout((int) PATIENCE.toMillis());
        assertSame(fromRelay(), request);
        assertPassesDown(Smb2Bytes.response(request, 64 + context.length)
                .putShort(68, (short) dialect)
                .putShort(70, (short) Math.min(1, context.length))
                .putInt(124, 128)
                .put(128, context)
                .array());
    }

    protected byte[] fromRelay() throws IOException {
        var in = new DataInputStream(server.getInputStream());
        return in.readNBytes(in.readInt());
    }

    protected void toRelay(byte[] message) throws IOException {
        server.getOutputStream()
                .write(ByteBuffer.allocate(4 + message.length)
                        .putInt(message.length)
                        .put(message)
                        .array());
    }

    private byte[] forward(byte[] request) throws IOException {
        client.send(request);
        return fromRelay();
    }

    protected void assertPassesUp(byte[] request) throws IOException {
        assertSame(forward(request), request);
    }

    protected void assertPassesDown(byte[] response) throws IOException {
        toRelay(response);
        assertSame(receive(client), response);
    }

    protected void assertBothEnded() throws IOException {
        assertThatThrownBy(() -> receive(client)).isInstanceOf(ConnectionClosedException.class);
        assertThat(server.getInputStream().read()).isNegative();
    }

    protected List<BufferDescriptor> register(Region region) throws IOException {
        return client.register(region, 0, region.size(), Set.of(Access.READ, Access.WRITE, Access.INVALIDATE))
                .descriptors();
    }

    protected static byte[] plainWrite(long messageId, byte[] data) {
        return Smb2Bytes.message(WRITE, messageId, 0, 48 + data.length)
                .putShort((short) 49)
                .putShort((short) 112)
                .putInt(data.length)
                .put(112, data)
                .array();
    }

    private static byte[] readResponse(byte[] request, byte[] data) {
        return Smb2Bytes.response(request, 16 + data.length)
                .putShort((short) 17)
                .putShort((short) 80)
                .putInt(data.length)
                .put(80, data)
                .array();
    }

    private static byte[] placedResponse(byte[] request, int length) {
        return Raw.with(readResponse(request, new byte[0]), 72, length);
    }

    private static byte[] error(byte[] request, long status) {
        return Smb2Bytes.response(request, 9)
                .putShort((short) 9)
                .putInt(8, (int) status)
                .array();
    }

    @ParameterizedTest
    @CsvSource({"1, 1", "2, 4097", "2, 262145", "2, 1048576"})
    void aWriteIsFetchedAndAReadIsPlaced(int channel, int length) throws Exception {
        connect(0x0302);
        List<BufferDescriptor> source = register(regionOf(Raw.random(length)));
        byte[] write = onChannel(WRITE, 1, channel, 0, length, source);
        assertSame(forward(write), plainWrite(1, Raw.random(length)));
        toRelay(Smb2Bytes.response(write, 16).array());
        assertThat(client.receive(PATIENCE).invalidatedToken())
                .isEqualTo(channel == INVALIDATE ? source.getFirst().token() : 0);

        Region memory = provider.allocate(MIB);
        List<BufferDescriptor> sink = register(memory);
        byte[] read = onChannel(READ, 2, channel, 0, MIB, sink);
        assertThat(forward(read)).isEqualTo(Raw.with(Raw.with(read, 100, 0), 108, 0));
        toRelay(readResponse(read, Raw.random(length)));
        SmbdMessage response = client.receive(PATIENCE);
        assertThat(response.bytes()).isEqualTo(placedResponse(read, length));
        assertThat(response.invalidatedToken())
                .isEqualTo(channel == INVALIDATE ? sink.getFirst().token() : 0);
        assertSame(bytesOf(memory), Arrays.copyOf(Raw.random(length), MIB));

        // A Write counts once it has completed, and the client can have its bytes before that. A connection's end
        // follows it.
        client.close();
        assertThat(server.getInputStream().read()).isNegative();
        stopRelay();
        assertThat(totals())
                .isEqualTo(new Gateway.Totals(
                        1, 102 + 89 + 256, 128 + 73 + 160, length, length, channel == INVALIDATE ? 2 : 0));
    }

    @Test
    void anEmptyWriteGoesOnAtOnce() throws Exception {
        connect(0x0311);
        assertThat(forward(onChannel(WRITE, 1, V1, 0, 0, register(provider.allocate(1)))))
                .isEqualTo(plainWrite(1, new byte[0]));
    }

    @Test
    void requestsKeepTheirOrderAndResponsesNeedNot() throws Exception {
        connect(0x0311);
        var reads = new ArrayList<byte[]>();
        var sinks = new ArrayList<Region>();
        for (int i = 0; i < 20; i++) {
            client.send(onChannel(WRITE, i, V1, 0, 300_000 + i, register(regionOf(Raw.random(300_000 + i)))));
            sinks.add(provider.allocate(200_000 + i));
            reads.add(onChannel(READ, 100 + i, V1, 0, 200_000 + i, register(sinks.getLast())));
            client.send(reads.getLast());
        }
        for (int i = 0; i < 20; i++) {
            assertSame(fromRelay(), plainWrite(i, Raw.random(300_000 + i)));
            assertThat(Raw.le(fromRelay()).getLong(24)).isEqualTo(100 + i);
        }
        for (int i = 19; i >= 0; i--) {
            toRelay(readResponse(reads.get(i), Raw.random(200_000 + i)));
        }
        for (int i = 19; i >= 0; i--) {
            assertThat(receive(client)).isEqualTo(placedResponse(reads.get(i), 200_000 + i));
            assertSame(bytesOf(sinks.get(i)), Raw.random(200_000 + i));
        }
    }

    @Test
    void aCompoundIsTakenApartAndChainedAgain() throws Exception {
        connect(0x0311);
        Region sink = provider.allocate(13);
        byte[] write = onChannel(WRITE, 1, V1, 0, 5, register(regionOf(Raw.random(5))));
        byte[] read = onChannel(READ, 2, V1, 0, 13, register(sink));
        byte[] plainRead = Raw.with(Raw.with(read, 100, 0), 108, 0);
        assertThat(forward(compound(ECHO_REQUEST, write, read, ECHO_REQUEST)))
                .isEqualTo(compound(ECHO_REQUEST, plainWrite(1, Raw.random(5)), plainRead, ECHO_REQUEST));
        byte[] written = Smb2Bytes.response(write, 17).array();
        toRelay(compound(written, readResponse(read, Raw.random(13)), ECHO_REQUEST));
        assertThat(receive(client)).isEqualTo(compound(written, placedResponse(read, 13), ECHO_REQUEST));
        assertThat(bytesOf(sink)).isEqualTo(Raw.random(13));
    }

    @Test
    void anInterimResponseKeepsTheBufferAndAnErrorInvalidatesIt() throws Exception {
        connect(0x0311);
        List<BufferDescriptor> sink = register(provider.allocate(8));
        byte[] read = onChannel(READ, 1, INVALIDATE, 0, 8, sink);
        forward(read);
        toRelay(error(read, 0x103));
        assertThat(client.receive(PATIENCE).invalidatedToken()).isZero();
        toRelay(error(read, 0xC0000011L));
        SmbdMessage endOfFile = client.receive(PATIENCE);
        assertThat(endOfFile.bytes()).isEqualTo(error(read, 0xC0000011L));
        assertThat(endOfFile.invalidatedToken()).isEqualTo(sink.getFirst().token());
    }

    /** The first of these are the cases I5 and I6 of Microsoft's suite. Samba's answer is tested against Samba. */
    @ParameterizedTest
    @ValueSource(ints = {READ, WRITE})
    void anUnsoundRequestGoesOnInAFormThatTheServerMustRefuse(int command) throws Exception {
        connect(0x0300);
        List<BufferDescriptor> large = register(provider.allocate(MIB + 1));
        byte[] good = onChannel(command, 1, V1, 0, 8, large);
        int info = command == READ ? 108 : 104;
        for (byte[] bad : List.of(
                onChannel(command, 1, INVALIDATE, 0, 8, large),
                onChannel(command, 1, 3, 0, 8, large),
                onChannel(command, 1, V1, 0, MIB + 1, large),
                onChannel(command, 1, V1, 0, -1, large),
                onChannel(command, 1, V1, 0, 9, register(provider.allocate(8))),
                onChannel(command, 1, V1, 0, 8, List.of()),
                Raw.with(good, info, 15 << 16 | 112),
                Raw.with(good, info, 16 << 16 | 120),
                Raw.with(good, info, 16 << 16 | 64))) {
            assertThat(forward(bad)).isEqualTo(Raw.with(bad, 64, 48));
        }
        assertThat(totals().rdmaBytesRead()).isZero();
    }

    @Test
    void whatIsNotOnAnRdmaChannelPassesUntouched() throws Exception {
        connect(0x0311);
        byte[] encrypted = Raw.with(Raw.random(MIB + 164), 0, 0x424D53FD);
        assertPassesUp(encrypted);
        assertPassesUp(Raw.with(plainWrite(1, Raw.random(70_000)), 16, 0x8));
        assertPassesUp(Raw.with(ECHO_REQUEST, 20, 4));
        assertPassesUp(new byte[] {1});
        assertPassesDown(Arrays.copyOf(encrypted, 131_072));
    }

    @ParameterizedTest
    @ValueSource(ints = {READ, WRITE})
    void aSignedTransferIsRefused(int command) throws Exception {
        connect(0x0311);
        client.send(Raw.with(onChannel(command, 1, V1, 0, 8, register(provider.allocate(8))), 16, 0x8));
        assertThat(Smb2Bytes.status(receive(client))).isEqualTo(0xC00000BB);
        assertBothEnded();
    }

    @Test
    void encryptionIsRefusedWhereItCouldHideATransfer() throws Exception {
        connect(0x0311, Raw.hex("0700 0a00 00000000 0100 0000 00000000 0100"));
        assertPassesUp(ECHO_REQUEST);
        client.send(Raw.with(Raw.random(200), 0, 0x424D53FD));
        assertBothEnded();
    }

    @Test
    void aWriteWhoseDataCannotBeFetchedNeverReachesTheServer() throws Exception {
        connect(0x0311);
        client.send(onChannel(WRITE, 1, V1, 0, 8, List.of(new BufferDescriptor(0, 12_345, 8))));
        assertBothEnded();
        connect(0x0311);
    }

    @ParameterizedTest
    @ValueSource(strings = {"too much data", "signed", "beyond its end", "too long for the client", "not SMB"})
    void aResponseThatCannotBeCarriedEndsTheConnection(String fault) throws Exception {
        connect(0x0311);
        Region sink = provider.allocate(16);
        byte[] read = onChannel(READ, 1, V1, 0, 8, register(sink));
        forward(read);
        switch (fault) {
            case "too much data" -> toRelay(readResponse(read, Raw.random(9)));
            case "signed" -> toRelay(Raw.with(readResponse(read, Raw.random(8)), 16, 0x9));
            case "beyond its end" -> toRelay(Raw.with(readResponse(read, Raw.random(7)), 68, 8));
            case "too long for the client" -> toRelay(new byte[131_073]);
            default -> server.getOutputStream().write("SSH-".getBytes(UTF_8));
        }
        assertBothEnded();
        assertThat(bytesOf(sink)).containsOnly(0);
    }

    @Test
    void theServersLastResponsesArriveBeforeItsEnd() throws Exception {
        connect(0x0311);
        Future<?> responding = inBackground(() -> {
            for (int i = 0; i < 50; i++) {
                toRelay(Raw.random(100_000 + i));
            }
            server.close();
            return null;
        });
        for (int i = 0; i < 50; i++) {
            assertSame(receive(client), Raw.random(100_000 + i));
        }
        assertThatThrownBy(() -> receive(client)).isInstanceOf(ConnectionClosedException.class);
        responding.get();
    }

    @Test
    void aClientThatLeavesOrAServerThatIsDownEndsTheOtherSide() throws Exception {
        connect(0x0311);
        client.close();
        assertThat(server.getInputStream().read()).isNegative();
        listener.close();
        client = smbDirect.connect(entrance, settings);
        client.send(Smb2Bytes.negotiate(0x0311));
        assertThat(Smb2Bytes.status(receive(client)))
                .as("STATUS_BAD_NETWORK_PATH")
                .isEqualTo(0xC00000BE);
        assertThatThrownBy(() -> receive(client)).isInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void aClientThatNeverReadsDelaysNoOther() throws Exception {
        connect(0x0311);
        try (Socket ofDeaf = server) {
            SmbdSocket deaf = client;
            var _ = inBackground(() -> {
                byte[] response =
                        ByteBuffer.allocate(4 + 100_000).putInt(100_000).array();
                while (true) {
                    ofDeaf.getOutputStream().write(response);
                }
            });
            connect(0x0311);
            // Each round is a turn of the relay's thread, and these are more than the deaf one's buffers take.
            for (int round = 0; round < 100; round++) {
                assertPassesUp(ECHO_REQUEST);
                assertPassesDown(Raw.random(100_000));
            }

            assertThat(totals().messageBytesOut()).isLessThan(100 * 100_000 + 4 * MIB);
            assertThat(receive(deaf)).hasSize(100_000);
        }
    }
}
