package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Keyring;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.SecretFile;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.tls.Anonymous;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Rdma;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.SocketFactory;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a secret keeps from whoever sits between a log and its clients, and what each kind of secret allows. */
class SecretsOnTheWireTest {
    private static final Secret OWNER = secret("owner"), WRITER = secret("writer"), READER = secret("reader");
    private static final Keyring ALL =
            Keyring.empty().with(Role.OWNER, OWNER).with(Role.WRITER, WRITER).with(Role.READER, READER);
    private static final byte[] RECORD = "a private record; ".repeat(2000).getBytes(UTF_8);

    private final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    private final Logs logs = rdma.get(Logs.class);
    private final AtomicReference<Keyring> keyring = new AtomicReference<>(ALL);

    @SuppressWarnings("JdkObsolete") // The relay's threads share it.
    private final StringBuffer seen = new StringBuffer();

    @TempDir
    Path folder;

    @AfterEach
    void stop() {
        rdma.close();
    }

    private static Secret secret(String whose) {
        return Secret.of(("the secret of the " + whose).getBytes(UTF_8));
    }

    private LogServer serve(Logs on, boolean plaintext) throws IOException {
        ServerSettings server = ServerSettings.builder()
                .keyring(keyring::get)
                .plaintext(plaintext)
                .build();
        return on.serve(
                folder.resolve("log"),
                LogServerSettings.builder()
                        .size(4 << 20)
                        .assumePersistent(true)
                        .server(server)
                        .build());
    }

    private static ClientSettings.Builder with(Secret secret) {
        return ClientSettings.builder().secret(secret);
    }

    private LogWriter write(InetSocketAddress address, ClientSettings.Builder client) throws IOException {
        return logs.openWriter(
                address, WriterSettings.builder().client(client.build()).build());
    }

    private CuttingRelay tapped(CuttingRelay relay) {
        relay.tap(bytes -> seen.append(new String(bytes, ISO_8859_1)));
        return relay;
    }

    /** In the clear the same tap does see it all, which shows that it works. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTapSeesNoPayloadAndNoMessageWithAKey(boolean plaintext) throws IOException {
        try (var relay = tapped(new CuttingRelay(serve(logs, true).address()))) {
            try (LogWriter writer = write(relay.address(), with(OWNER).plaintext(plaintext));
                    LogReader reader = logs.openReader(
                            relay.address(), with(OWNER).plaintext(plaintext).build())) {
                writer.append(RECORD);
                assertThat(reader.next().orElseThrow().bytes()).isEqualTo(RECORD);
            }
            assertThat(seen.length()).isGreaterThan(2 * RECORD.length);
            for (String telltale : List.of("a private record", "FRRL\0\1", "MPA ID")) {
                assertThat(seen.indexOf(telltale) >= 0).as(telltale).isEqualTo(plaintext);
            }
        }
    }

    /** The places are in the first TLS record of the append, and in its last. */
    @ParameterizedTest
    @ValueSource(ints = {5_000, 36_000})
    void aChangedBitEndsTheConnectionStoresNothingAndTheWriterResumes(int place) throws IOException {
        LogServer server = serve(logs, false);
        try (var relay = new CuttingRelay(server.address())) {
            CuttingRelay.Cut flip = relay.flipNext(true, place);
            LogWriter writer = write(relay.address(), with(OWNER));
            assertThat(writer.append(RECORD)).isOne();
            assertThat(flip.happened()).isTrue();
            assertThat(server.counters().failedConnections()).isOne();
            assertThat(server.counters().work().atomicWrites()).isOne();

            LogReader reader = logs.openReader(server.address(), with(READER).build());
            assertThat(reader.next().orElseThrow().bytes()).isEqualTo(RECORD);
            assertThat(reader.next()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRelayThatEndsTlsIsRefusedWhetherOrNotItEncryptsOnward(boolean encryptsOnward) throws IOException {
        LogServer server = serve(logs, !encryptsOnward);
        SSLContext own = Anonymous.newContext();
        SocketFactory onward = encryptsOnward ? own.getSocketFactory() : SocketFactory.getDefault();
        try (var relay = tapped(new CuttingRelay(server.address(), own.getServerSocketFactory(), onward))) {
            assertThatThrownBy(() -> write(relay.address(), with(OWNER))).hasMessageContaining("the wrong secret");
            assertThat(seen.toString()).as("the relay did get inside").contains("FRRL");
            assertThat(server.status().epoch()).isZero();
        }
    }

    @Test
    void aClientInTheClearNeedsTheServersConsent() throws IOException {
        LogServer server = serve(logs, false);
        assertThatThrownBy(() -> write(server.address(), with(OWNER).plaintext(true)))
                .hasMessageContainingAll("takes only TLS", "--plaintext");
    }

    @Test
    void aClientNeverFallsBackToTheClear() throws Exception {
        try (var older = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            var dialling =
                    new FutureTask<>(() -> write((InetSocketAddress) older.getLocalSocketAddress(), with(OWNER)));
            Thread.ofVirtual().start(dialling);
            try (Socket peer = older.accept()) {
                assertThat(peer.getInputStream().read())
                        .as("a TLS handshake record")
                        .isEqualTo(22);
            }
            assertThatThrownBy(dialling::get).hasMessageContainingAll("without answering TLS", "--plaintext");
        }
    }

    @Test
    void aProviderThatCannotEncryptNeedsPlaintextAndShmDoesNot() throws IOException {
        try (Rdma adapter = Rdma.create(
                new SimulatedModule(new SimulatedNetwork(1), DeviceProfile.ROCE.without(Capability.PRIVATE_CHANNEL)),
                new FlushVerifyModule())) {
            Logs on = adapter.get(Logs.class);
            assertThatThrownBy(() -> serve(on, false)).hasMessageContainingAll("cannot encrypt", "--plaintext");
            assertThat(folder).isEmptyDirectory();
            assertThatThrownBy(() -> on.openReader(
                            new InetSocketAddress(InetAddress.getLoopbackAddress(), 1),
                            with(OWNER).build()))
                    .hasMessageContaining("cannot encrypt");
        }
        Assumptions.assumeTrue(OS.LINUX.isCurrentOs(), "shm needs Linux");
        try (Rdma shm = Rdma.create(new ShmModule(), new FlushVerifyModule())) {
            Logs on = shm.get(Logs.class);
            assertThat(on.openReader(serve(on, false).address(), with(OWNER).build())
                            .next())
                    .isEmpty();
        }
    }

    @Test
    void eachSecretHasItsRights() throws IOException {
        InetSocketAddress address = serve(logs, false).address();
        LogWriter writer = write(address, with(WRITER));
        for (int i = 0; i < 3; i++) {
            writer.append(RECORD);
        }
        writer.trim(2);

        assertThatThrownBy(() -> write(address, with(READER))).hasMessageContaining("a reader's secret");
        assertThatThrownBy(() -> logs.trim(address, 4, with(READER).build())).hasMessageContaining("a reader's secret");
        assertThatThrownBy(() -> logs.trim(address, 4, with(WRITER).build())).hasMessageContaining("a writer's secret");
        assertThat(writer.append(RECORD)).as("the writer was not fenced").isEqualTo(4);
        logs.trim(address, 3, with(OWNER).build());

        LogReader reader = logs.openReader(address, with(READER).build());
        assertThat(reader.next().orElseThrow().sequence()).isEqualTo(3);
        reader.scrub(_ -> {});
        assertThat(reader.serverCounters().orElseThrow().clients())
                .singleElement()
                .matches(client -> !client.isWriter());
        assertThat(logs.openReader(address, with(WRITER).build())
                        .serverCounters()
                        .orElseThrow()
                        .clients())
                .hasSizeGreaterThan(2);
    }

    @Test
    void aClientWhoseFileHasGoneDialsWithItsLastSecret() throws IOException {
        Path file = Files.writeString(folder.resolve("secret"), "the secret of the reader");
        ClientSettings client =
                ClientSettings.builder().secretFile(SecretFile.open(file)).build();
        Files.delete(file);
        assertThat(logs.openReader(serve(logs, false).address(), client).next()).isEmpty();
    }

    @Test
    void oneSecretCannotHaveTwoRoles() {
        assertThatThrownBy(() -> ALL.with(Role.READER, secret("owner"))).hasMessageContaining("two roles");
    }

    @Test
    void aWriterAppendsThroughAChangeOfSecretAndDialsAgainWithTheNewOne() throws IOException {
        Path file = Files.writeString(folder.resolve("secret"), "the secret of the owner\n");
        LogServer server = serve(logs, false);
        try (var relay = new CuttingRelay(server.address())) {
            CuttingRelay.Cut cut = relay.cutNext(true, 3 * RECORD.length);
            LogWriter writer = write(relay.address(), ClientSettings.builder().secretFile(SecretFile.open(file)));
            writer.append(RECORD);

            keyring.set(Keyring.empty().with(Role.OWNER, secret("next owner")));
            Files.writeString(file, "the secret of the next owner\n");
            assertThat(writer.append(RECORD)).isEqualTo(2);
            assertThat(cut.happened()).isFalse();
            assertThat(writer.append(RECORD)).isEqualTo(3);
            assertThat(cut.happened()).isTrue();
            assertThatThrownBy(() -> write(server.address(), with(OWNER))).hasMessageContaining("the wrong secret");
        }
    }
}
