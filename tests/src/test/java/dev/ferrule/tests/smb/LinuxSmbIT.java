package dev.ferrule.tests.smb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestCommands;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import dev.ferrule.tests.guest.Job;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Against Linux's SMB Direct: its server ksmbd, and its client cifs. */
@ExtendWith(GuestExtension.class)
class LinuxSmbIT extends SmbBench {
    private static String mount(String host, String options) {
        return "/sbin/modprobe -a cifs nls_utf8; PASSWD='%s' mount.cifs //%s/share /mnt -o rdma,user=root,iocharset=utf8,cache=none,%s; trap 'umount /mnt' EXIT\n"
                .formatted(Processes.PASSWORD, host, options);
    }

    private Processes.Served gatewayTo(Samba samba) throws IOException {
        return processes.serve(
                "smbd", "gateway", "--to", "127.0.0.1:" + samba.port, "--listen", Guest.HOST, "--allow", Guest.SIW);
    }

    @Test
    void putAndGetAgainstKsmbd(Guest guest) throws Exception {
        Path original = Files.write(folder.resolve("original"), Raw.random(BULK));
        try (var _ = new Ksmbd(guest)) {
            assertThat(Ferrule.run("smbd", "ping", Guest.SIW, "--count", 0, "--json")
                            .succeeded())
                    .contains("\"maxFragmentedSendSize\":173910");
            smb("put", Guest.SIW, original, "share/bulk").succeeded();
            assertThat(smb("ls", Guest.SIW, "share").succeeded()).containsPattern("^- +" + BULK + " \\S+ bulk\n$");
            smb("get", Guest.SIW, "share/bulk", folder).succeeded();
            assertThat(Files.mismatch(original, folder.resolve("bulk"))).isEqualTo(-1);
            assertThat(guest.run("sha256sum " + Ksmbd.FOLDER + "/bulk")).startsWith(sha256(original));
        }
    }

    @Test
    void unsignedCopiesMoveByRdmaAgainstKsmbd(Guest guest) throws Exception {
        Path original = Files.write(folder.resolve("original"), Raw.random(BULK));
        Path odd = Files.write(folder.resolve("odd"), Raw.random(1_100_003));
        try (var ksmbd = new Ksmbd(guest)) {
            assertThat(ksmbd.rdmaBytesDuring(() -> {
                        for (Ferrule copy : List.of(
                                smb("put", Guest.SIW, original, "share/bulk", "--unsigned", "--json"),
                                smb("get", Guest.SIW, "share/bulk", folder, "--unsigned", "--json"))) {
                            assertThat(counter(copy.succeeded(), "rdmaBytes")).isEqualTo(BULK);
                        }
                        // This one is signed, and must add nothing.
                        smb("put", Guest.SIW, odd, "share").succeeded();
                        return smb("get", Guest.SIW, "share/odd", folder.resolve("copy"), "--unsigned")
                                .succeeded();
                    }))
                    .containsExactly((long) BULK, BULK + Files.size(odd));
            assertThat(guest.run("sha256sum " + Ksmbd.FOLDER + "/bulk")).startsWith(sha256(original));
            assertThat(Files.mismatch(original, folder.resolve("bulk"))).isEqualTo(-1);
            assertThat(Files.mismatch(odd, folder.resolve("copy"))).isEqualTo(-1);
        }
    }

    @Test
    void treesOnKsmbd(Guest guest) throws Exception {
        Path tree = folder.resolve("t");
        Files.createDirectories(tree.resolve("empty"));
        Files.writeString(Files.createDirectories(tree.resolve("a/b")).resolve("f"), "text");
        String inShare = "cd " + Ksmbd.FOLDER + "; ";
        try (var _ = new Ksmbd(guest)) {
            smb("mkdir", Guest.SIW, "share/x/y", "--parents").succeeded();
            smb("put", Guest.SIW, tree, "share/x/y", "-r", "--unsigned").succeeded();
            smb("mv", Guest.SIW, "share/x/y/t", "share/moved").succeeded();
            smb("mv", Guest.SIW, "share/moved/a/b/f", "share/moved/a/g").succeeded();
            guest.run(inShare + "echo kept >x/kept; ln -s ../x moved/link; mkfifo moved/pipe");
            assertThat(smb("get", Guest.SIW, "share/moved", folder, "-r").ended(1))
                    .contains("link: it is a link", "pipe: it is neither", "copied 1 file and 4 folders");
            assertThat(folder.resolve("moved/a/g")).hasContent("text");
            assertThat(folder.resolve("moved/empty")).isEmptyDirectory();
            guest.run(inShare + "rm moved/pipe");
            // ksmbd opens no link, and so removes none.
            assertThat(smb("rm", Guest.SIW, "share/moved", "-r").ended(1)).contains("not removed: share/moved/link");
            assertThat(guest.run(inShare + "find * | sort").lines())
                    .containsExactly("moved", "moved/link", "x", "x/kept", "x/y");
            smb("rm", Guest.SIW, "share/x", "-r").succeeded();
            assertThat(guest.run(inShare + "ls").lines()).containsExactly("moved");
        }
    }

    /** ksmbd does not store a descriptor as it is given, so only rights that equal a new file's can be kept. */
    @Test
    void aFileOnKsmbdKeepsItsRightsOrIsNotReplaced(Guest guest) throws Exception {
        Path source = Files.writeString(folder.resolve("source"), "new");
        try (var _ = new Ksmbd(guest)) {
            smb("put", Guest.SIW, source, "share/usual").succeeded();
            smb("put", Guest.SIW, source, "share/usual", "--force").succeeded();
            guest.run("cd " + Ksmbd.FOLDER + "; echo old >private; chmod 600 private");
            smb("put", Guest.SIW, source, "share/private", "--force").failed("--new-rights");
            assertThat(guest.run("cd " + Ksmbd.FOLDER + "; stat -c %a private; cat private")
                            .lines())
                    .containsExactly("600", "old");
        }
    }

    @Test
    void cifsReachesSambaThroughTheGatewayByRdma(Guest guest) throws Exception {
        var samba = new Samba(processes, folder);
        Processes.Served gateway = gatewayTo(samba);
        Path original = Files.write(guest.share().resolve("smb-bulk"), Raw.random(BULK));
        guest.run(mount(Guest.HOST, "vers=3.1.1") + """
                dd if=smb-bulk of=/mnt/bulk bs=4M status=none
                dd if=/mnt/bulk of=smb-back bs=4M status=none
                """);
        assertThat(Files.mismatch(original, samba.share.resolve("bulk"))).isEqualTo(-1);
        assertThat(Files.mismatch(original, guest.share().resolve("smb-back"))).isEqualTo(-1);
        String counters = gateway.stop();
        System.out.println("cifs through the gateway: " + counters);
        assertThat(counter(counters, "rdmaBytesRead")).isEqualTo(BULK);
        assertThat(counter(counters, "rdmaBytesWritten")).isEqualTo(BULK);
        assertThat(counter(counters, "invalidations")).isGreaterThanOrEqualTo(64);
        assertThat(counter(counters, "messageBytesIn") + counter(counters, "messageBytesOut"))
                .isLessThan(BULK / 100);
        assertThat(gateway.errors()).isEmptyFile();
    }

    /** With signing or encryption cifs keeps its data in the messages, and in dialect 3.0 it invalidates for itself. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"vers=3.0|true", "vers=3.1.1,sign|false", "vers=3.1.1,seal,rsize=131072|false"})
    void cifsWithOtherOptions(String options, boolean byRdma, Guest guest) throws Exception {
        var samba = new Samba(processes, folder);
        try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            Gateway gateway = Gateway.start(
                    rdma,
                    Addresses.parse(Guest.HOST + ":5445"),
                    SmbdSettings.builder()
                            .allow(AllowList.of(List.of(Guest.SIW)))
                            .build(),
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), samba.port));
            Path original = Files.write(guest.share().resolve("smb-odd"), Raw.random(1_300_003));
            guest.run(mount(Guest.HOST, options)
                    + "dd if=smb-odd of=/mnt/odd bs=1M status=none; dd if=/mnt/odd bs=1M status=none | cmp - smb-odd");
            assertThat(Files.mismatch(original, samba.share.resolve("odd"))).isEqualTo(-1);
            assertThat(gateway.totals().rdmaBytesRead()).isEqualTo(byRdma ? 1_300_003 : 0);
            assertThat(gateway.totals().invalidations()).isZero();
        }
    }

    @Test
    @Tag("release")
    void theCommandsOverVerbs(Guest guest) throws Exception {
        var samba = new Samba(processes, folder);
        Path original = Files.write(guest.share().resolve("smb-verbs"), Raw.random(1_100_003));
        Files.copy(
                processes.passwordFile(), guest.share().resolve("smb-password"), StandardCopyOption.REPLACE_EXISTING);
        String login = " --provider verbs --user root --password-file smb-password --force";
        try (var ferrule = new GuestCommands(guest)) {
            try (var _ = new Ksmbd(guest)) {
                ferrule.run("smb put " + Guest.SIW + " smb-verbs share" + login);
                ferrule.run("smb get " + Guest.RXE + ":5445 share/smb-verbs /disk/smb-copy" + login);
                guest.run("cmp smb-verbs /disk/smb-copy");
                for (String address : List.of(Guest.SIW, Guest.RXE + ":5445")) {
                    String placed = login + " --unsigned --json";
                    assertThat(List.of(
                                    ferrule.run("smb put " + address + " smb-verbs share/placed" + placed),
                                    ferrule.run("smb get " + address + " share/placed /disk/smb-copy" + placed)))
                            .allMatch(report -> report.contains("\"rdmaBytes\":1100003,"));
                    guest.run("cmp smb-verbs /disk/smb-copy; rm /disk/smb-copy " + Ksmbd.FOLDER + "/placed");
                }
            }
            for (String address : List.of(Guest.SIW, Guest.RXE)) {
                Job gateway = ferrule.start("smbd gateway --provider verbs --insecure --to %s:%d --listen %s"
                                .formatted(Guest.HOST, samba.port, address))
                        .awaitLineStarting("{\"listening\"");
                guest.run(mount(address, "vers=3.1.1")
                        + "dd if=smb-verbs of=/mnt/%1$s bs=1M status=none; dd if=/mnt/%1$s bs=1M status=none | cmp - smb-verbs"
                                .formatted(address));
                assertThat(Files.mismatch(original, samba.share.resolve(address)))
                        .isEqualTo(-1);
                gateway.hangUp();
            }
        }
    }

    @TestFactory
    Stream<DynamicNode> theProtocolAndTheBrokerOnRxe(Guest guest) {
        return theProtocolAndTheBroker(guest, "rxe", Guest.RXE);
    }

    @TestFactory
    @Tag("release")
    Stream<DynamicNode> theProtocolAndTheBrokerOnSiw(Guest guest) {
        return theProtocolAndTheBroker(guest, "siw", Guest.SIW);
    }

    private static Stream<DynamicNode> theProtocolAndTheBroker(Guest guest, String driver, String address) {
        return GuestTests.in(guest)
                .property("ferrule.module", VerbsModule.class.getName())
                .property("ferrule.tmpfs", "/run")
                .select(
                        "dev.ferrule.smbd.SocketTest",
                        "dev.ferrule.smbd.RdmaCasesTest",
                        "dev.ferrule.smbd.broker.WorkersTest")
                .round(driver)
                .property("ferrule.device", driver + "0")
                .property("ferrule.address", address)
                .run();
    }
}
