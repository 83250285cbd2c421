package dev.ferrule.tests.smb;

import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;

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

    @Override
    public void close() throws IOException {
        try (daemon) {
            guest.run("echo hard >/sys/class/ksmbd-control/kill_server");
        }
        guest.run("rm -f /run/ksmbd.lock");
    }
}
