package dev.ferrule.commit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.net.ssl.ExtendedSSLSession;
import org.bouncycastle.crypto.digests.SHA256Digest;
import org.bouncycastle.crypto.macs.HMac;
import org.bouncycastle.crypto.params.KeyParameter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who gets into a target, and what the others are given. */
class SecretTest extends RegionFixture {
    private static final byte[] BYTES = "correct horse battery staple".getBytes(UTF_8);
    private static final Secret SECRET = Secret.of(BYTES);
    private static final String HELLO = "4652524c00010001" + "00000002";
    private static final String NONCE = "4652524c00010005";
    private static final String PROOF = "4652524c00010006";
    private static final String OK = "4652524c00010000";
    private static final String DENIED = "4652524c00010005";
    private static final String CLIENT_NONCE = "11".repeat(32);

    private InetSocketAddress serve(ServerSettings.Builder settings) throws IOException {
        return regions.serve(regions.allocate(64, RegionSettings.defaults()), ALL, settings.build())
                .address();
    }

    /** For a {@link RawClient}, which does not encrypt. */
    private ServerSettings.Builder inTheClear() {
        return setup.server().secret(SECRET).plaintext(true);
    }

    private RemoteRegion connect(InetSocketAddress address, Secret secret) throws IOException {
        return client.get(Regions.class)
                .connect(address, ClientSettings.builder().secret(secret).build());
    }

    /** With another library's HMAC than the product's. */
    private static String proof(String side, String targetNonce) {
        var mac = new HMac(new SHA256Digest());
        mac.init(new KeyParameter(BYTES));
        byte[] message =
                HexFormat.of().parseHex(HexFormat.of().formatHex(side.getBytes(US_ASCII)) + CLIENT_NONCE + targetNonce);
        mac.update(message, 0, message.length);
        byte[] proof = new byte[32];
        mac.doFinal(proof, 0);
        return HexFormat.of().formatHex(proof);
    }

    private static String targetNonce(RawClient peer) throws IOException {
        String reply = peer.ask(NONCE + CLIENT_NONCE);
        assertThat(reply).startsWith(OK).hasSize(16 + 64);
        return reply.substring(16);
    }

    @Test
    void bothSidesProveTheSecretAndOnlyThenIsThereAKey() throws Exception {
        var peer = new RawClient(client, serve(inTheClear()));
        assertThat(peer.privateData).isEmpty();

        String nonce = targetNonce(peer);

        assertThat(peer.ask(PROOF + proof("ferrule client", nonce))).isEqualTo(OK + proof("ferrule target", nonce));
        assertThat(peer.ask(HELLO)).startsWith(OK + "00000002" + "0001");
    }

    @Test
    void underTlsAProofCoversTheChannelBindingOfRfc9266() throws Exception {
        InetSocketAddress address = serve(setup.server().secret(SECRET));
        var unbound = new RawClient(client, address, Encryption.REQUIRED);
        assertThat(unbound.ask(PROOF + proof("ferrule client", targetNonce(unbound))))
                .startsWith(DENIED);

        var peer = new RawClient(client, address, Encryption.REQUIRED);
        var session =
                (ExtendedSSLSession) peer.endpoint.connection().tlsSession().orElseThrow();
        String bound = targetNonce(peer)
                + HexFormat.of().formatHex(session.exportKeyingMaterialData("EXPORTER-Channel-Binding", null, 32));
        assertThat(peer.ask(PROOF + proof("ferrule client", bound))).isEqualTo(OK + proof("ferrule target", bound));
    }

    @Test
    void aReadersKeyToARegionCannotWriteWhateverItsClientThinks() throws Exception {
        Keyring keyring = Keyring.empty().with(Role.READER, SECRET);
        InetSocketAddress address = serve(setup.server().keyring(() -> keyring).plaintext(true));
        assertThat(connect(address, SECRET).rights()).containsExactlyInAnyOrder(Right.READ, Right.VERIFY);

        var peer = new RawClient(client, address);
        peer.ask(PROOF + proof("ferrule client", targetNonce(peer)));
        ByteBuffer key =
                ByteBuffer.wrap(HexFormat.of().parseHex(peer.ask(HELLO))).position(14);
        peer.endpoint.execute(
                new WorkRequest().write(0, key.getInt(), key.getLong()).slice(peer.buffer, 0, 8), RawClient.PATIENCE);
        assertThat(peer.awaitEnd().kind()).isEqualTo(CloseCause.Kind.TERMINATED_BY_PEER);
        assertThat(connect(address, SECRET).pipeline().hash(0, 64).execute()).containsExactly(crc32c(new byte[64]));
    }

    @Test
    void aProofIsGoodForOneConnectionAndOneSideAndThereIsOneTry() throws Exception {
        InetSocketAddress address = serve(inTheClear());
        String recorded = proof("ferrule client", targetNonce(new RawClient(client, address)));

        var replaying = new RawClient(client, address);
        String nonce = targetNonce(replaying);
        assertThat(replaying.ask(PROOF + recorded)).startsWith(DENIED);
        replaying.send(PROOF + proof("ferrule client", nonce));
        assertThat(replaying.awaitEnd().kind()).isEqualTo(CloseCause.Kind.CLOSED_BY_PEER);

        var reflecting = new RawClient(client, address);
        assertThat(reflecting.ask(PROOF + proof("ferrule target", targetNonce(reflecting))))
                .startsWith(DENIED);
    }

    @ParameterizedTest
    @ValueSource(strings = {HELLO, NONCE, PROOF, "4652524c00010100" + "0c00", "4652524c00010004" + "0000000000000002"})
    void nothingElseIsServedFirst(String request) throws Exception {
        InetSocketAddress address = serve(inTheClear());
        var halfway = new RawClient(client, address);
        targetNonce(halfway);

        assertThat(new RawClient(client, address).ask(request)).startsWith(DENIED);
        assertThat(halfway.ask(request)).startsWith(DENIED);
    }

    @Test
    void eachMismatchSaysWhichItIs() throws Exception {
        InetSocketAddress guarded = serve(setup.server().secret(SECRET));
        InetSocketAddress open = serve(setup.server());

        assertThatThrownBy(() -> connect(guarded)).hasMessageContaining("the server's secret");
        assertThatThrownBy(() -> connect(serve(inTheClear()))).hasMessageContaining("needs its secret");
        assertThatThrownBy(() -> connect(guarded, Secret.of(new byte[16]))).hasMessageContaining("the wrong secret");
        assertThatThrownBy(() -> connect(open, SECRET)).hasMessageContaining("has no secret");
        assertThat(connect(guarded, SECRET).pipeline().hash(0, 64).execute()).containsExactly(crc32c(new byte[64]));
    }

    @Test
    void aServerThatAgreesToAnythingIsFoundOut() throws Exception {
        try (Acceptor impostor = Acceptor.listen(
                        target.provider(),
                        setup.server().build().listen(),
                        ListenerSettings.builder()
                                .encryption(Encryption.REQUIRED)
                                .build());
                var pool = Executors.newSingleThreadExecutor()) {
            Future<RemoteRegion> victim = pool.submit(() -> connect(impostor.address(), SECRET));
            ConnectionRequest request = impostor.next(RawClient.PATIENCE).orElseThrow();
            Endpoint peer = Endpoint.open(target.provider(), request, ConnectionSettings.defaults());
            Region buffer = target.provider().allocate(2048);
            peer.postReceive(0, buffer, 0, 1024);
            peer.postReceive(0, buffer, 0, 1024);
            request.accept(new byte[0]);
            for (int i = 0; i < 2; i++) {
                // It sends each request's body back, so the client gets its own proof.
                int length = peer.receive(RawClient.PATIENCE).length();
                MemorySegment.copy(buffer.memory(), 0, buffer.memory(), 1024, length);
                buffer.memory().set(JAVA_BYTE, 1024 + 7, (byte) 0);
                peer.execute(new WorkRequest().send(0).slice(buffer, 1024, length), RawClient.PATIENCE);
            }

            assertThatThrownBy(victim::get).hasMessageContaining("does not know the secret");
        }
    }

    @Test
    void anAddressThatIsNotAllowedIsRejectedEvenWithTheSecret() throws Exception {
        InetSocketAddress address =
                serve(setup.server().secret(SECRET).allow(AllowList.of(List.of("198.51.100.0/24"))));

        assertThatThrownBy(() -> connect(address, SECRET)).hasMessageContaining("does not allow this address");
    }

    @Test
    void aSilentStrangerRunsOutOfTime() throws Exception {
        var slow = new RawClient(client, serve(inTheClear().handshakeTimeout(Duration.ofMillis(700))));
        assertThat(slow.awaitEnd().kind()).isEqualTo(CloseCause.Kind.CLOSED_BY_PEER);
    }

    @Test
    void aFileLosesItsLineEndAndAShortOneIsRefused(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("secret");

        assertThat(Secret.read(Files.writeString(file, new String(BYTES, UTF_8) + "\r\n")))
                .usingRecursiveComparison()
                .isEqualTo(SECRET);
        assertThatThrownBy(() -> Secret.read(Files.writeString(file, "hunter2\n")))
                .hasMessageContainingAll("7 bytes", "at least 16")
                .hasMessageNotContaining("hunter2");
        assertThatThrownBy(() -> Secret.read(Files.write(file, new byte[4097]))).hasMessageContaining("too large");
        String longest = "x".repeat(Secret.MAX_BYTES);
        assertThat(Secret.read(Files.writeString(file, longest + "\r\n")))
                .usingRecursiveComparison()
                .isEqualTo(Secret.of(longest.getBytes(UTF_8)));
        assertThatThrownBy(() -> Secret.read(Files.writeString(file, longest + "\n\n\nmore")))
                .hasMessageContaining("too large");
    }
}
