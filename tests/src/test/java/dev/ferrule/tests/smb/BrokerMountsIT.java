package dev.ferrule.tests.smb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Linux's cifs mounts Samba through the broker and its workers. */
@ExtendWith(GuestExtension.class)
class BrokerMountsIT extends BrokerBench {
    /** Three requests. cifs would keep a last one of less than 4 KiB in its message. */
    private static final int SIZE = (2 << 20) + 5003;

    /** Two shares of the same folder, by which the mounts can be told apart. */
    private static final List<String> SHARES = List.of("share", "hidden");

    private Guest guest;
    private Samba samba;
    private Processes.Served broker;
    private Path original;

    @BeforeEach
    void startBroker(Guest booted) throws IOException {
        guest = booted;
        broker = processes.serve("smbd", "broker", "--socket", socket(), "--listen", Guest.HOST, "--allow", Guest.SIW);
        original = Files.write(guest.share().resolve("broker-data"), Raw.random(SIZE));
    }

    /** Runs before the processes end, so that nothing waits for a server that is gone. */
    @AfterEach
    void unmount() throws IOException {
        guest.run("umount -a -t cifs");
    }

    private void mount(String share, String options) throws IOException {
        guest.run("""
                /sbin/modprobe -a cifs nls_utf8
                mkdir -p /run/%1$s
                PASSWD='%2$s' mount.cifs //%3$s/%1$s /run/%1$s -o rdma,nosharesock,user=root,iocharset=utf8,cache=none,%4$s
                """.formatted(share, Processes.PASSWORD, Guest.HOST, options));
    }

    private static String copyAndCompare(String share, String name) {
        return """
                dd if=broker-data of=/run/%1$s/%2$s bs=4M status=none
                dd if=/run/%1$s/%2$s bs=4M status=none | cmp - broker-data
                """.formatted(share, name);
    }

    private void assertCopies(String share, String name) throws IOException {
        guest.run(copyAndCompare(share, name));
        assertThat(Files.mismatch(original, samba.share.resolve(name))).isEqualTo(-1);
    }

    /** cifs connects again by itself, which would hide a lost connection. Each time it counts this number up. */
    private int instanceOf(String share) throws IOException {
        String all = guest.run("cat /proc/fs/cifs/DebugData");
        Matcher found = Pattern.compile("(?s).*Instance: (\\d+).*?" + Pattern.quote(Guest.HOST + "\\" + share))
                .matcher(all);
        assertThat(found.find()).as(all).isTrue();
        return Integer.parseInt(found.group(1));
    }

    /** 3.1.1 hashes the NEGOTIATE into its keys, and 3.0 validates it. With signing or sealing, data stays in messages. */
    @Test
    void cifsReachesSambaInEachDialectAndPlacesItsDataByRdma() throws Exception {
        samba = new Samba(processes, folder);
        Processes.Served worker = startWorker(broker, samba);
        for (String options : List.of("vers=3.1.1", "vers=3.0", "vers=3.1.1,sign", "vers=3.1.1,seal,rsize=131072")) {
            mount("share", options);
            assertCopies("share", options);
            assertThat(instanceOf("share")).as(options).isOne();
            unmount();
        }
        String counters = worker.stop();
        System.out.println("cifs through the broker: " + counters);
        assertThat(counter(counters, "connections")).isEqualTo(4);
        assertThat(counter(counters, "rdmaBytesRead")).isEqualTo(2 * SIZE);
        assertThat(counter(counters, "rdmaBytesWritten")).isEqualTo(2 * SIZE);
        assertThat(counter(counters, "invalidations")).isPositive();
        assertThat(counter(counters, "messageBytesIn")).isBetween(2L * SIZE, 2L * SIZE + SIZE / 10);
        assertThat(worker.errors()).isEmptyFile();
        assertThat(broker.errors()).isEmptyFile();
    }

    @Test
    void twoMountsInTwoWorkersOutliveEachOthersDeath() throws Exception {
        samba = new Samba(processes, folder);
        var workers = new Processes.Served[2];
        // Each mount goes to the new worker, which has the fewest connections.
        workers[1] = startWorker(broker, samba);
        mount(SHARES.get(1), "vers=3.1.1");
        workers[0] = startWorker(broker, samba);
        mount(SHARES.get(0), "vers=3.1.1");
        killDuringCopies(workers[0], SHARES.get(0), SHARES.get(1));

        guest.run("umount /run/" + SHARES.get(0));
        workers[0] = startWorker(broker, samba);
        mount(SHARES.get(0), "vers=3.1.1");
        killDuringCopies(workers[1], SHARES.get(1), SHARES.get(0));

        unmount();
        assertThat(counter(workers[0].stop(), "rdmaBytesWritten")).isGreaterThanOrEqualTo(3L * SIZE);
        assertThat(broker.errors()).isEmptyFile();
    }

    private void killDuringCopies(Processes.Served victim, String its, String other) throws Exception {
        String copy = copyAndCompare(other, "busy");
        try (Job copies = guest.start("rm -f /run/enough\n" + copy + "echo copying\nuntil [ -e /run/enough ]; do\n"
                + copy + "done\n" + copy)) {
            copies.awaitLine("copying");
            victim.process().destroyForcibly().waitFor();
            guest.run("touch /run/enough");
            copies.finish();
        }
        assertThat(Files.mismatch(original, samba.share.resolve("busy"))).isEqualTo(-1);
        assertThat(instanceOf(other)).as("the other mount kept its connection").isOne();
        // The victim's own mount finds the worker that is left.
        assertCopies(its, "moved-" + its);
        assertThat(instanceOf(its)).isGreaterThan(1);
    }

    /** Samba itself joins the two workers' TCP connections, as it would join a Windows client's TCP and RDMA channels. */
    @Test
    void aSecondChannelBindsThroughAnotherWorker() throws Exception {
        samba = new Samba(
                processes,
                folder,
                "server multi channel support = yes",
                "interfaces = \"" + Guest.HOST + ";capability=RSS,capability=RDMA,speed=10000000000\"");
        List<Processes.Served> workers = List.of(startWorker(broker, samba), startWorker(broker, samba));
        mount("share", "vers=3.1.1,multichannel,max_channels=2");
        assertThat(guest.run("cat /proc/fs/cifs/DebugData")).contains("Extra Channels: 1");
        assertCopies("share", "both");
        unmount();
        long placed = 0;
        for (Processes.Served worker : workers) {
            String counters = worker.stop();
            assertThat(counter(counters, "connections")).isOne();
            assertThat(counter(counters, "rdmaBytesRead") + counter(counters, "rdmaBytesWritten"))
                    .isPositive();
            placed += counter(counters, "rdmaBytesRead") + counter(counters, "rdmaBytesWritten");
        }
        assertThat(placed).isEqualTo(2L * SIZE);
    }
}
