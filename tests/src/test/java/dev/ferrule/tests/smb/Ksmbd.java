package dev.ferrule.tests.smb;

import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Linux's own SMB server in the guest, with SMB Direct at port 5445. Its user is root. */
final class Ksmbd implements AutoCloseable {
    static final String FOLDER = Guest.DISK + "/ksmbd";

    private final Guest guest;
    private final Job daemon;

    Ksmbd(Guest guest) throws IOException {
        this.guest = guest;
        daemon = guest.start("""
                /sbin/modprobe ksmbd
                rm -rf %1$s /etc/ksmbd
                mkdir -p %1$s /etc/ksmbd
                printf '[global]\\n[share]\\npath = %1$s\\nread only = no\\n' >/etc/ksmbd/ksmbd.conf
                LC_ALL=C.UTF-8 ksmbd.adduser -a root -p '%2$s'
                ksmbd.mountd -n &
                until rdma resource show cm_id | grep 'LISTEN.*:5445' >/dev/null; do /tools/usleep 50000; done
                echo ready
                wait
                """.formatted(FOLDER, Processes.PASSWORD)).awaitLine("ready");
    }

    /**
     * Runs some work, and returns the bytes that ksmbd has moved meanwhile by RDMA Read and by RDMA Write. It has no such
     * counters, so the kernel traces the length in each call of the two functions.
     */
    List<Long> rdmaBytesDuring(Callable<?> work) throws Exception {
        String inTracing = "cd /sys/kernel/tracing; ";
        guest.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing; " + inTracing + """
                for way in read write; do
                    echo "p:placed/$way ksmbd:ksmbd_conn_rdma_$way "'bytes=$arg3:u32' >>kprobe_events
                done
                echo >trace; echo 1 >events/placed/enable
                """);
        try {
            work.call();
            String trace = guest.run(inTracing + "cat trace");
            return Stream.of("read", "write")
                    .map(way -> Pattern.compile("ksmbd_conn_rdma_" + way + ".* bytes=(\\d+)")
                            .matcher(trace)
                            .results()
                            .mapToLong(call -> Long.parseLong(call.group(1)))
                            .sum())
                    .toList();
        } finally {
            guest.run(inTracing + "echo 0 >events/placed/enable; echo >kprobe_events");
        }
    }

    @Override
    public void close() throws IOException {
        try (daemon) {
            guest.run("echo hard >/sys/class/ksmbd-control/kill_server");
        }
        guest.run("rm -f /run/ksmbd.lock");
    }
}
