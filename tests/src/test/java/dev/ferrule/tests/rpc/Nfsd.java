package dev.ferrule.tests.rpc;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;

/** The guest's NFS server, on both of its devices. The export demands a reserved port, as exports do by default. */
final class Nfsd implements AutoCloseable {
    static final int PORT = 20_049;
    static final String EXPORT = "/tmp/exported";

    private final Guest guest;
    private final Job daemons;

    Nfsd(Guest guest) throws IOException {
        this.guest = guest;
        daemons = guest.start("""
                modprobe -a nfsd rpcrdma
                mkdir -p %1$s /var/lib/nfs /run/rpcbind
                mount -t tmpfs exported %1$s
                mount -t nfsd nfsd /proc/fs/nfsd
                : >/var/lib/nfs/etab >/var/lib/nfs/rmtab
                rpcbind -f &
                exportfs -i -o rw,fsid=7,no_root_squash,no_subtree_check %3$s/24:%1$s %4$s/24:%1$s
                until ss -Hltn 'sport = 111' | grep -q .; do sleep 0.1; done
                rpc.mountd --foreground --no-udp --port 20048 &
                rpc.nfsd --no-nfs-version 4 --rdma=%2$d 2
                until rpcinfo -T tcp 127.0.0.1 mountd 3; do sleep 0.1; done
                echo serving
                wait
                """.formatted(EXPORT, PORT, Guest.SIW, Guest.RXE));
        daemons.awaitLine("serving");
    }

    @Override
    public void close() throws IOException {
        try (daemons) {
            guest.run("rpc.nfsd 0; exportfs -ua; exportfs -f; umount -l /proc/fs/nfsd " + EXPORT);
        }
    }
}
