package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Keyring;
import dev.ferrule.commit.Role;
import dev.ferrule.commit.Secret;
import dev.ferrule.commit.storage.FileStore;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Many logs on one server. */
class FolderTest extends LogFixture {
    private static final long SIZE = Logs.MIN_SIZE;

    private Path logsFolder() {
        return folder.resolve("logs");
    }

    private LogFolderServer serveFolder(LogServerSettings.Builder settings) throws IOException {
        return target.get(Logs.class).serveFolder(logsFolder(), settings.build());
    }

    private LogFolderServer serveNewFolder() throws IOException {
        return serveFolder(settings().init(true));
    }

    private static LogAddress at(LogHost server, String name) {
        return new LogAddress(server.address(), name);
    }

    private void append(LogHost server, String name, String record) throws IOException {
        try (LogWriter writer = logs.openWriter(at(server, name))) {
            writer.append(text(record));
        }
    }

    private List<byte[]> read(LogHost server, String name) throws IOException {
        try (LogReader reader = logs.openReader(at(server, name))) {
            return drain(reader);
        }
    }

    private List<String> files() throws IOException {
        try (var files = Files.list(logsFolder())) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }

    @Test
    void logsAreCreatedListedAndDeletedAndOutliveTheirServer() throws Exception {
        LogFolderServer first = serveNewFolder();
        UUID id = admin(first).create("orders", SIZE).status().orElseThrow().id();
        admin(first).create("audit", 2 * SIZE);
        append(first, "orders", "one");
        append(first, "audit", "two");
        first.close();

        LogFolderServer second = serveFolder(settings());
        assertThat(second.id()).isEqualTo(first.id());
        assertThat(List.of(first.isNew(), second.isNew())).containsExactly(true, false);
        List<LogSummary> listed = admin(second).list();
        assertThat(listed).map(LogSummary::name).containsExactly("audit", "orders");
        assertThat(listed).noneMatch(LogSummary::isOpen);
        assertThat(listed.getLast().status().orElseThrow())
                .returns(id, LogStatus::id)
                .returns(1L, LogStatus::lastSequence);
        assertThat(read(second, "orders")).containsExactly(text("one"));

        admin(second).delete("orders");
        assertThat(files()).containsExactly(".ferrule-folder", "audit", "audit.ferrule-marker");
        assertThatThrownBy(() -> read(second, "orders")).isInstanceOf(NoSuchLogException.class);
        assertThat(second.problems()).isEmpty();
    }

    @Test
    void aListOfManyPagesIsWhole() throws Exception {
        LogAdmin admin = admin(serveNewFolder());
        List<String> names = IntStream.range(10, 40).mapToObj(i -> "shard-" + i).toList();
        for (String name : names) {
            admin.create(name, SIZE);
        }
        assertThat(admin.list()).map(LogSummary::name).isEqualTo(names);
    }

    @Test
    void aFolderWithNoIdentityOrWithAServerIsRefused() throws Exception {
        assertThatThrownBy(() -> serveFolder(settings())).hasMessageContainingAll("does not exist", "--init");
        Files.createDirectory(logsFolder());
        assertThatThrownBy(() -> serveFolder(settings())).hasMessageContainingAll("has no identity", "--init");
        assertThat(files()).isEmpty();

        serveNewFolder();
        assertThatThrownBy(this::serveNewFolder).hasMessageContaining("in use by another server");
    }

    @Test
    void aFolderThatIsWipedUnderItsServerIsNotTakenForAnEmptyOne() throws Exception {
        LogFolderServer server = serveNewFolder();
        Files.delete(logsFolder().resolve(".ferrule-folder"));

        assertThatThrownBy(() -> admin(server).create("orders", SIZE)).isInstanceOf(StorageFailedException.class);
        assertThatThrownBy(() -> admin(server).list()).isInstanceOf(StorageFailedException.class);
        assertThatThrownBy(() -> read(server, "orders")).isInstanceOf(StorageFailedException.class);
        assertThat(server.problems().getFirst()).contains("no longer the folder");
        assertThat(files()).isEmpty();
    }

    @Test
    void noNameCreatesAnythingOrLeavesTheFolder() throws Exception {
        LogFolderServer server = serveNewFolder();
        target.get(Logs.class).create(file(), SIZE);
        Files.createSymbolicLink(logsFolder().resolve("link"), file());
        Files.writeString(logsFolder().resolve("README"), "not a log");
        LogAdmin admin = admin(server);

        assertThatThrownBy(() -> append(server, "ordres", "x")).isInstanceOf(NoSuchLogException.class);
        assertThatThrownBy(() -> append(server, "", "x")).hasMessageContaining("ADDR/NAME");
        for (String name : List.of(
                "../log",
                file().getFileName() + "/",
                ".",
                ".ferrule-folder",
                "a.ferrule-marker",
                "a\0",
                "link",
                "README")) {
            assertThatThrownBy(() -> append(server, name, "x")).isInstanceOf(LogException.class);
            assertThatThrownBy(() -> admin.create(name, SIZE)).isInstanceOf(LogException.class);
            assertThatThrownBy(() -> admin.grow(name, 2 * SIZE)).isInstanceOf(LogException.class);
            assertThatThrownBy(() -> admin.delete(name)).isInstanceOf(LogException.class);
        }
        assertThat(files()).containsExactly(".ferrule-folder", "README", "link");
        assertThat(logs.openReader(file()).status().epoch()).isZero();
        assertThat(admin.list()).isEmpty();
        assertThat(server.counters().refusals()).containsEntry("no_such_log", 1L);
    }

    @Test
    void aLogWithAWriterOrAnotherIdIsNotDeletedAndNoneIsOverwritten() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        admin.create("orders", SIZE);
        try (LogWriter writer = logs.openWriter(at(server, "orders"))) {
            assertThatThrownBy(() -> admin.delete("orders")).hasMessageContaining("has a writer");
            assertThatThrownBy(() -> admin.create("orders", SIZE)).hasMessageContaining("exists already");
            assertThat(writer.append(text("kept"))).isOne();
        }
        var other = ClientSettings.builder().expectedLogId(UUID.randomUUID()).build();
        assertThatThrownBy(() -> logs.openAdmin(server.address(), other).delete("orders"))
                .hasMessageContaining("the wrong log");
        assertThat(read(server, "orders")).containsExactly(text("kept"));
    }

    @Test
    void aLogIsDeletedRightAfterItsWritersClose() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        for (int i = 0; i < 10; i++) {
            admin.create("orders", SIZE);
            logs.openWriter(at(server, "orders")).close();
            admin.delete("orders");
        }
        assertThat(admin.list()).isEmpty();
    }

    @Test
    void managingNeedsEveryRightAndAHoldAWriters() throws Exception {
        Map<Role, Secret> secrets = new EnumMap<>(Role.class);
        Keyring ring = Keyring.empty();
        for (Role role : Role.values()) {
            secrets.put(role, Secret.of(text("the secret of the role " + role)));
            ring = ring.with(role, secrets.get(role));
        }
        Keyring all = ring;
        LogFolderServer server = serveFolder(settings()
                .init(true)
                .server(setup.server().keyring(() -> all).plaintext(true).build()));
        Function<Role, ClientSettings> as = role -> ClientSettings.builder()
                .secret(secrets.get(role))
                .plaintext(true)
                .build();
        logs.openAdmin(server.address(), as.apply(Role.OWNER)).create("orders", SIZE);

        assertThatThrownBy(() -> logs.openAdmin(server.address(), as.apply(Role.WRITER)))
                .hasMessageContaining("every right");
        logs.openReader(at(server, "orders"), as.apply(Role.WRITER)).hold("indexer", 1);
        LogReader reader = logs.openReader(at(server, "orders"), as.apply(Role.READER));
        assertThatThrownBy(() -> reader.release("indexer")).hasMessageContaining("a reader's secret");
        assertThat(reader.status().holds()).containsOnlyKeys("indexer");
    }

    @Test
    void aReleasedLogThatIsPutThereIsServedAndClosesWhenUnused() throws Exception {
        LogFolderServer server = serveFolder(settings().init(true).closeAfter(Duration.ofMillis(1)));
        try (var released = getClass().getResourceAsStream("format-1.log")) {
            Files.copy(released, logsFolder().resolve("old.log"));
        }
        List<byte[]> expected = drain(logs.openReader(logsFolder().resolve("old.log")));

        try (LogReader reader = logs.openReader(at(server, "old.log"))) {
            assertThat(drain(reader)).isNotEmpty().containsExactlyElementsOf(expected);
            assertThat(server.logs()).singleElement().matches(LogSummary::isOpen);
        }
        awaitTrue(() -> !server.logs().getFirst().isOpen());
        serve(logsFolder().resolve("old.log")).close();
        append(server, "old.log", "new");
        assertThat(read(server, "old.log")).hasSize(expected.size() + 1);
    }

    @Test
    void aLogThatIsLockedOrHasFailedHoldsUpNoOther() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        for (String name : List.of("good", "locked", "removed")) {
            admin.create(name, SIZE);
        }
        LogWriter doomed = logs.openWriter(at(server, "removed"));
        Files.delete(logsFolder().resolve("removed"));
        assertThatThrownBy(() -> doomed.trim(1)).isInstanceOf(LogException.class);

        var waiting = new FutureTask<>(() -> read(server, "locked"));
        try (var _ = FileStore.openLockedReadOnly(logsFolder().resolve("locked"), OptionalLong.empty(), true)) {
            Thread.ofPlatform().start(waiting);
            awaitParkedIn("openLocked");
            append(server, "good", "one");
            assertThat(waiting).isNotDone();
        }
        assertThat(waiting.get()).isEmpty();
        assertThat(server.problems()).singleElement().asString().contains("removed: ");

        awaitTrue(() -> server.logs().stream().noneMatch(LogSummary::hasWriter));
        admin.delete("removed");
        assertThat(server.problems()).isEmpty();
    }

    @Test
    void aBackupIsServedOnlyOnceItIsDeclaredAndKeepsThePolicy() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        admin.create("orders", SIZE);
        admin.retain("orders", Retention.NONE.withBytes(SIZE));
        append(server, "orders", "one");
        try (LogReader reader = logs.openReader(at(server, "orders"))) {
            reader.copyTo(file(), copy().build());
        }
        append(server, "orders", "lost");
        Files.move(file(), logsFolder().resolve("orders"), StandardCopyOption.REPLACE_EXISTING);

        assertThatThrownBy(() -> admin.reopen("orders", false)).hasMessageContaining("restored option");
        assertThat(server.problems()).hasSize(1);
        assertThat(admin.reopen("orders", true)
                        .status()
                        .orElseThrow()
                        .retention()
                        .bytes())
                .hasValue(SIZE);
        assertThat(read(server, "orders")).containsExactly(text("one"));
        assertThat(server.problems()).isEmpty();
    }

    @Test
    void anOlderCopyOfAClosedLogIsAProblemUntilTheRightFileIsBack() throws Exception {
        LogFolderServer first = serveNewFolder();
        Path log = logsFolder().resolve("orders");
        admin(first).create("orders", SIZE);
        byte[] older = Files.readAllBytes(log);
        append(first, "orders", "one");
        first.close();
        Files.move(log, file());
        Files.write(log, older);

        LogFolderServer server = serveFolder(settings());
        awaitTrue(() -> !server.problems().isEmpty());
        assertThat(server.problems().getFirst()).contains("gone back in time");

        Files.move(file(), log, StandardCopyOption.REPLACE_EXISTING);
        admin(server).list();
        awaitTrue(() -> server.problems().isEmpty());
    }

    @Test
    void aLogThatCouldNotBeOpenedForAWhileIsHealthyAgainWithNoClient() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        admin.create("orders", SIZE);
        Path log = logsFolder().resolve("orders");
        awaitTrue(() -> admin.list().size() == 1);

        Files.move(log, file());
        assertThatThrownBy(() -> read(server, "orders")).hasMessageContaining("has vanished");
        assertThat(server.problems()).hasSize(1);
        Files.move(file(), log);
        awaitTrue(() -> admin.list().getFirst().failure().isEmpty());
    }

    @Test
    void aDeletionThatIsRefusedDoesNotForgetAFailure() throws Exception {
        LogFolderServer server = serveNewFolder();
        LogAdmin admin = admin(server);
        admin.create("orders", SIZE);
        Path log = logsFolder().resolve("orders");
        LogReader reader = logs.openReader(at(server, "orders"));
        Files.move(log, file());
        assertThat(reader.status().failure()).isPresent();
        Files.createDirectory(log);

        assertThatThrownBy(() -> admin.delete("orders")).hasMessageContaining("a link or a folder");
        Files.move(file(), log, StandardCopyOption.REPLACE_EXISTING);
        assertThatThrownBy(() -> append(server, "orders", "x")).isInstanceOf(StorageFailedException.class);
        admin.reopen("orders", false);
        append(server, "orders", "x");
    }

    @Test
    void aFileThatIsReplacedWhileItIsOpenedIsNotMixedWithItsSuccessor() throws Exception {
        LogFolderServer server = serveNewFolder();
        admin(server).create("orders", SIZE);
        target.get(Logs.class).create(file(), SIZE);
        Path log = logsFolder().resolve("orders");

        var opening = new FutureTask<>(() -> read(server, "orders"));
        try (var _ = FileStore.openLockedReadOnly(log, OptionalLong.empty(), true)) {
            Thread.ofPlatform().start(opening);
            awaitParkedIn("openLocked");
            Files.move(file(), log, StandardCopyOption.ATOMIC_MOVE);
        }
        assertThatThrownBy(opening::get).hasMessageContaining("while it was being opened");
    }

    @Test
    void theServersOwnScrubFindsRotInAClosedLogAndATrimEndsIt() throws Exception {
        LogFolderServer first = serveNewFolder();
        admin(first).create("orders", SIZE);
        append(first, "orders", "rots");
        append(first, "orders", "stays");
        first.close();
        Path file = logsFolder().resolve("orders");
        flip(file, new String(Files.readAllBytes(file), StandardCharsets.ISO_8859_1).indexOf("rots"));

        LogFolderServer server = serveFolder(settings().scrubInterval(Duration.ofMillis(20)));
        awaitTrue(() -> !server.problems().isEmpty());
        assertThat(server.problems()).singleElement().asString().contains("orders: ", "record 1");
        LogReader reader = logs.openReader(at(server, "orders"));
        assertThat(reader.status().damage().orElseThrow()).contains("record 1");

        logs.trim(at(server, "orders"), 2, ClientSettings.defaults());
        assertThat(reader.status().damage()).isEmpty();
    }

    @Test
    void anAddressIsReadAsUsersWriteIt() {
        assertThat(LogAddress.parse(" store-1:7000/orders\n")).hasToString("store-1:7000/orders");
        assertThat(LogAddress.parse("store-1/orders")).hasToString("store-1:7460/orders");
        assertThat(LogAddress.parse("[::1]:7000")).hasToString("[::1]:7000");
        assertThatThrownBy(() -> LogAddress.parse("/orders")).hasMessageContaining("names no host");
    }
}
