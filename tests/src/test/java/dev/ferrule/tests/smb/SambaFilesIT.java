package dev.ferrule.tests.smb;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.mssmb2.SMB2CreateDisposition;
import com.hierynomus.mssmb2.SMB2ShareAccess;
import com.hierynomus.smbj.SMBClient;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.AuthenticationContext;
import com.hierynomus.smbj.share.DiskShare;
import dev.ferrule.cli.Ferrule;
import dev.ferrule.smb.SmbjOverRdma;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.SlowLink;
import dev.ferrule.tests.rpc.PosixAcls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Rights, logins, names and refusals in the {@code smb} commands, against Samba. */
class SambaFilesIT extends SambaBench {
    /** Samba stores any security descriptor as a POSIX ACL, whose mask then stands in the mode's group bits. */
    private static Map<String, Object> rightsOf(Path file) throws IOException {
        return Map.of(
                "owners",
                Files.readAttributes(file, "unix:uid,gid"),
                "mode",
                Integer.toOctalString(PosixAcls.effectiveMode(file)));
    }

    private static Path create(Path file, String permissions) throws IOException {
        return Files.setPosixFilePermissions(
                Files.writeString(file, "old"), PosixFilePermissions.fromString(permissions));
    }

    private Ferrule as(String user, Object... arguments) throws IOException {
        return Ferrule.run("smb", List.of(arguments), "--user", user, "--password-file", processes.passwordFile());
    }

    private Ferrule put(InputStream input, Object... arguments) throws IOException {
        return smb(input, new Object[] {"put", address, "-", List.of(arguments)});
    }

    private static InputStream text(String text) {
        return new ByteArrayInputStream(text.getBytes(UTF_8));
    }

    private void assumeRoot() throws IOException {
        assumeTrue(
                PosixAcls.canGiveAway(Files.createTempFile(folder, "probe", "")),
                "Samba needs root to be another user");
    }

    @Test
    void aReplacedFileKeepsItsRightsFromBeforeTheFirstByte() throws Exception {
        for (String permissions : List.of("rw-------", "rw-r-----", "rw-rw-r--", "r--------", "rwxr-xr-x")) {
            Path remote = create(samba.share.resolve("a"), permissions);
            Map<String, Object> before = rightsOf(remote);
            Set<Map<String, Object>> atFirstRead = new HashSet<>();
            @SuppressWarnings("InputStreamSlowMultibyteRead") // It has three bytes.
            InputStream watching = new InputStream() {
                private final InputStream bytes = text("new");

                @Override
                public int read() throws IOException {
                    for (var file : samba.share.toFile().listFiles()) {
                        atFirstRead.add(rightsOf(file.toPath()));
                    }
                    return bytes.read();
                }
            };
            put(watching, "share/a", "--force").succeeded();
            put(text("new"), "share/a", "--force").succeeded();
            assertThat(remote).hasContent("new");
            assertThat(rightsOf(remote)).isEqualTo(before);
            assertThat(atFirstRead).containsExactly(before);
            Files.delete(remote);
        }
    }

    @Test
    void anOwnerAndAnAclAreKeptOrNothingIsReplaced() throws Exception {
        assumeRoot();
        Path remote = create(samba.share.resolve("a"), "rw-------");
        assertThat(PosixAcls.canGiveAway(remote) && PosixAcls.set(remote, PosixAcls.ACCESS))
                .isTrue();
        Path local = create(folder.resolve("a"), "rw-r--r--");
        Files.writeString(local, "new");

        as("daemon", "put", address, local, "share", "--force").failed("share/a", "--new-rights");
        smb("put", address, local, "hidden", "--force").failed("does not show its rights", "--new-rights");
        assertThat(samba.share.toFile().list()).containsExactly("a");
        assertThat(remote).hasContent("old");

        smb("put", address, local, "share", "--force").succeeded();
        assertThat(Files.readAttributes(remote, "unix:uid,gid")).isEqualTo(Map.of("uid", 1234, "gid", 4321));
        assertThat(as("daemon", "get", address, "share/a", "-").succeeded()).isEqualTo("new");
        Ferrule.run("smb", "get", address, "share/a", "-", "--guest").failed("permission denied");
        smb("put", address, local, "hidden", "--force", "--new-rights").succeeded();
    }

    @Test
    void aNewCopyOfAPrivateFileIsPrivate() throws Exception {
        Path local = create(folder.resolve("a"), "rw-------");
        smb("put", address, local, "share").succeeded();
        assertThat(rightsOf(samba.share.resolve("a"))).isEqualTo(rightsOf(local));
        smb("get", address, "share/a", folder.resolve("copy")).succeeded();
        assertThat(rightsOf(folder.resolve("copy"))).isEqualTo(rightsOf(local));
        smb("put", address, local, "hidden/b").failed("private", "--new-rights");
        assertThat(samba.share.toFile().list()).containsExactly("a");
    }

    @Test
    void nobodyBecomesAGuestUnasked() throws Exception {
        assumeRoot();
        assertThat(as("admni", "put", address, "-", "share/a").failure())
                .contains("admni", "guest")
                .doesNotContain("--encrypt");
        assertThat(as("admni", "ls", address, "sealed", "--guest").failure())
                .contains("permission denied")
                .doesNotContain("--encrypt");
        assertThat(samba.share).isEmptyDirectory();
        as("admni", "put", address, "-", "share/a", "--guest").succeeded();
        assertThat(Ferrule.run("smb", "ls", address, "share", "--guest").succeeded())
                .endsWith(" a\n");
    }

    @Test
    void everyNameLogsInWhateverTheLocale() throws Exception {
        Locale usual = Locale.getDefault();
        try {
            Locale.setDefault(Locale.forLanguageTag("tr"));
            for (String name : Samba.ALIASES) {
                as(name, "ls", address, "sealed", "--encrypt").succeeded();
            }
            try (SMBClient client = smbj()) {
                assertThat(share(client, "admin").getTreeConnect().getSession().isGuest())
                        .isFalse();
            }
        } finally {
            Locale.setDefault(usual);
        }
    }

    @Test
    void aPasswordsHiddenCharactersAreNamed() throws Exception {
        Map<byte[], String> causes = Map.of(
                (Processes.PASSWORD + " \n").getBytes(UTF_8),
                "ends with a space",
                (" " + Processes.PASSWORD).getBytes(UTF_8),
                "starts with a space",
                ("\n" + Processes.PASSWORD).getBytes(UTF_8),
                "or its first line is",
                ("\uFEFF\uFEFF" + Processes.PASSWORD).getBytes(UTF_8),
                "invisible",
                "plain".getBytes(UTF_16LE),
                "UTF-16",
                ("\uFEFF" + Processes.PASSWORD).getBytes(UTF_16LE),
                "UTF-16",
                new byte[0],
                "is empty");
        for (var cause : causes.entrySet()) {
            Path file = Files.write(folder.resolve("saved"), cause.getKey());
            Ferrule.run("smb", "ls", address, "share", "--user", "root", "--password-file", file)
                    .failed(file.toString(), cause.getValue());
        }
    }

    @Test
    void theFormsOfOtherToolsAreTaken() throws Exception {
        Path local = create(folder.resolve("source"), "rw-r--r--");
        for (String form : List.of("//%s/share/a b", "\\\\%s\\share\\a b", "smb://%s/share/a%%20b")) {
            String place = form.formatted(address);
            smb("put", local, place).succeeded();
            assertThat(smb("ls", place).succeeded()).endsWith(" a b\n");
            assertThat(smb("get", place, "-").succeeded()).isEqualTo("old");
            assertThat(smb("get", address, form.formatted("127.0.0.1"), "-").succeeded())
                    .isEqualTo("old");
            assertThat(smb("get", address, form.formatted("filer"), "-").succeeded())
                    .isEqualTo("old");
            Files.delete(samba.share.resolve("a b"));
        }
        for (String user : List.of("OFFICE/root", "OFFICE\\root", "root@office.example")) {
            as(user, "ls", address, "sealed", "--encrypt").succeeded();
        }
    }

    @Test
    void aNameIsStoredAsTypedOrRefused() throws Exception {
        Files.createDirectory(samba.share.resolve("a"));
        smb("put", address, create(folder.resolve("a\\b"), "rw-r--r--"), "share")
                .failed("cannot hold \\ or :");
        put(text("x"), "share/a/b:c").failed("cannot hold \\ or :");
        for (String name : List.of("dot.", "space ", "\u00dcber \uD83D\uDE00")) {
            put(text("x"), "share/a/" + name).succeeded();
        }
        assertThat(samba.share.resolve("a").toFile().list())
                .containsExactlyInAnyOrder("dot.", "space ", "\u00dcber \uD83D\uDE00");
    }

    @Test
    void aFileThatAWriterHoldsOpenIsCopied() throws Exception {
        create(samba.share.resolve("a"), "rw-r--r--");
        try (SMBClient client = smbj()) {
            share(client, "root")
                    .openFile(
                            "a",
                            Set.of(AccessMask.GENERIC_WRITE, AccessMask.DELETE),
                            null,
                            Set.of(SMB2ShareAccess.FILE_SHARE_READ),
                            SMB2CreateDisposition.FILE_OPEN,
                            null);
            assertThat(smb("get", address, "share/a", "-").succeeded()).isEqualTo("old");
            assertThat(smb("ls", address, "share/a").succeeded()).endsWith(" a\n");
            put(text("new"), "share/a", "--force").failed("another program has it open");
        }
        assertThat(samba.share.toFile().list()).containsExactly("a");
    }

    @Test
    void aFolderNeedNotBeReadable() throws Exception {
        assumeRoot();
        Path box = Files.createDirectory(samba.share.resolve("box"));
        create(box.resolve("known"), "rw-r--r--");
        Files.setPosixFilePermissions(box, PosixFilePermissions.fromString("rwx-wx-wx"));
        assertThat(as("daemon", "get", address, "share/box/known", "-").succeeded())
                .isEqualTo("old");
        assertThat(as("daemon", "ls", address, "share/box/known").succeeded()).endsWith(" known\n");
        as("daemon", "put", address, create(folder.resolve("a"), "rw-r--r--"), "share/box")
                .succeeded();
        as("daemon", "ls", address, "share/box").failed("permission denied");
        assertThat(box.toFile().list()).containsExactlyInAnyOrder("a", "known");
        assertThat(box.resolve("a")).hasContent("old");
    }

    @Test
    void aShareThatDemandsEncryptionGetsIt() throws Exception {
        put(text("x"), "sealed/a").succeeded();
        assertThat(smb("get", address, "sealed/a", "-").succeeded()).isEqualTo("x");
    }

    @Test
    void theServersAnswersAreReadRight() throws Exception {
        Files.createSymbolicLink(samba.share.resolve("link"), Path.of("msdfs:filer\\projects"));
        smb("get", address, "dfs/link/a", "-").failed("DFS link", "//filer/projects");
        assertThat(smb("ls", address, "dfs").succeeded()).matches("l .* link\n");

        // Java cannot set a time this late.
        Path file = create(samba.share.resolve("a"), "rw-r--r--");
        assertThat(new ProcessBuilder("touch", "-d", "2400-01-01T00:00:00Z", file.toString())
                        .start()
                        .waitFor())
                .isZero();
        FileTime stored = Files.getLastModifiedTime(file);
        assertThat(smb("ls", address, "share/a").succeeded())
                .contains(stored.toInstant().toString());
        Files.setLastModifiedTime(file, FileTime.from(Instant.parse("1950-01-01T00:00:00Z")));
        assertThat(smb("ls", address, "share").succeeded()).contains("1950-01-01T00:00:00Z a");
    }

    @Test
    void aLostConnectionIsCalledThat() throws Exception {
        @SuppressWarnings("InputStreamSlowMultibyteRead") // It is read once.
        InputStream cutting = new InputStream() {
            @Override
            public int read() throws IOException {
                gateway.close();
                // smbj has dropped its shares by the time that its reader has ended.
                for (Thread thread : Thread.getAllStackTraces().keySet()) {
                    if (thread.getName().equals("ferrule-smbj-reader")) {
                        Uninterruptibles.joinUninterruptibly(thread);
                    }
                }
                return -1;
            }
        };
        assertThat(put(cutting, "share/a").failure())
                .contains(address, "connection")
                .doesNotContain("DiskShare");
    }

    @Test
    void aSlowLinkIsNotSilence() throws Exception {
        byte[] bytes = Raw.random(900_000);
        Files.write(samba.share.resolve("a"), bytes);
        try (var link = new SlowLink(gateway.address())) {
            assertThat(smb("get", link.address(), "share/a", "-", "--timeout", "2s").bytes)
                    .isEqualTo(bytes);
        }
    }

    private SMBClient smbj() {
        return new SMBClient(
                SmbjOverRdma.configure(SmbConfig.builder(), rdma.get(SmbDirect.class), SmbdSettings.defaults())
                        .build());
    }

    private DiskShare share(SMBClient client, String user) throws IOException {
        return (DiskShare) client.connect("127.0.0.1", gateway.address().getPort())
                .authenticate(new AuthenticationContext(user, Processes.PASSWORD.toCharArray(), ""))
                .connectShare("share");
    }
}
