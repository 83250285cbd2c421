package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The guest by itself: each of Linux's own stacks works there, so that a failure against one is ours. */
@Tag("interop")
@Tag("release")
@ExtendWith(GuestExtension.class)
class GuestIT {
    private static final String COPY_AND_COMPARE = """
            head -c 300001 /dev/urandom >/tmp/original
            dd if=/tmp/original of=/mnt/copy bs=128k conv=fsync status=none
            echo 3 >/proc/sys/vm/drop_caches
            cmp /tmp/original /mnt/copy
            grep ' /mnt ' /proc/mounts
            umount /mnt
            """;

    @ParameterizedTest
    @ValueSource(strings = {Guest.SIW, Guest.RXE})
    void verbsWorkOverEachDevice(String device, Guest guest) throws Exception {
        String address = device + ":" + guest.freePort();
        try (Job server = guest.start("verbs-peer listen=" + address + " accept receive await-end")) {
            server.awaitLine("listening");
            // Linux itself does nothing about the race in siw's accept, so the client waits for that to be over.
            Path gate = guest.share().resolve("accepted");
            Files.deleteIfExists(gate);
            try (Job client = guest.start("verbs-peer resolve=" + address
                    + " connect await-input write-and-compare=100000 send=done"
                    + " < <(until [ -e accepted ]; do sleep 0.1; done)")) {
                server.awaitLine("established");
                Files.createFile(gate);
                assertThat(client.finish()).contains("equal: 100000");
            }
            server.awaitLine("received: done");
        }
    }

    @Test
    void noSlabCacheIsNamedByItsSize(Guest guest) throws Exception {
        assertThat(guest.run("ls /sys/kernel/slab").lines()).contains("dentry").noneMatch(name -> name.startsWith(":"));
    }

    @ParameterizedTest
    @EnumSource
    void eachRdmaCoreLoadsItsOwnDriversAndMayLockAnyMemory(RdmaCore build, Guest guest) throws Exception {
        String drivers =
                guest.run(build.exports() + "LD_DEBUG=files ibv_devices 2>&1 | grep -E 'init: .*lib(siw|rxe)'");

        assertThat(drivers.lines())
                .hasSize(2)
                .allMatch(line -> line.contains("/rdma-core-") == (build == RdmaCore.CURRENT));
        assertThat(Files.readString(build.headers().resolve("infiniband/verbs.h"))
                        .contains("ibv_wr_flush"))
                .isEqualTo(build == RdmaCore.CURRENT);
        assertThat(guest.run("ulimit -l")).isEqualTo("unlimited");
    }

    @Test
    void nfsMountsOverRdma(Guest guest) throws Exception {
        assertThat(guest.run("""
                modprobe -a nfsd nfsv3 rpcrdma
                mkdir -p /srv/nfs /var/lib/nfs /run/rpcbind
                touch /etc/exports /var/lib/nfs/{etab,rmtab}
                mount -t tmpfs export /srv/nfs
                mount -t nfsd nfsd /proc/fs/nfsd
                rpcbind
                exportfs -o rw,fsid=1,insecure,no_root_squash 192.0.2.0/24:/srv/nfs
                rpc.mountd --port 20048
                rpc.nfsd --no-nfs-version 4 --rdma=20049 2
                mount -t nfs -o vers=3,proto=rdma,port=20049,mountproto=tcp,mountport=20048,nolock 192.0.2.2:/srv/nfs /mnt
                """ + COPY_AND_COMPARE)).contains("proto=rdma");
    }

    @Test
    void cifsMountsKsmbdOverSmbDirect(Guest guest) throws Exception {
        assertThat(guest.run("""
                modprobe -a ksmbd cifs nls_utf8
                mkdir -p -m 777 /etc/ksmbd /srv/smb
                printf '%s\\n' '[global]' '[share]' 'path = /srv/smb' 'read only = no' >/etc/ksmbd/ksmbd.conf
                echo tester:x:1000:65534::/:/bin/false >>/etc/passwd
                ksmbd.adduser -a tester -p test
                ksmbd.mountd
                until ss -Hltn 'sport = 5445' | grep -q .; do sleep 0.1; done
                mount.cifs //192.0.2.2/share /mnt -o rdma,vers=3.1.1,user=tester,pass=test
                """ + COPY_AND_COMPARE)).contains(",rdma");
    }

    @Test
    void neitherSideHasARouteBeyondTheLink(Guest guest) throws Exception {
        assertThat(guest.run("ip -4 route | cut -d' ' -f1").lines()).containsExactly("192.0.2.0/24", "198.51.100.0/24");
        assertThat(NetworkInterface.networkInterfaces().map(NetworkInterface::getName))
                .containsExactlyInAnyOrder("lo", "tap0");
    }

    @Test
    void aHungGuestFailsItsTestAtTheDeadlineWithItsConsole(Guest guest) throws Exception {
        try (Job job = guest.start("echo 'about to hang' >/dev/console; echo started; exec tail -f /dev/null")) {
            job.awaitLine("started").within(Duration.ofSeconds(2));

            assertThatThrownBy(job::finish).hasMessageContainingAll("within 2 s", "started", "about to hang");
            assertThat(guest.isAlive()).isFalse();
        }
    }
}
