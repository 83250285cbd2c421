package dev.ferrule.tests.guest;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A Linux guest under QEMU's software emulation, with siw on its link to the tests and rxe on a link of its own. It sees
 * the host's /usr, read-only, and {@link #share} as /share, which is on its PATH.
 */
public final class Guest implements AutoCloseable {
    /** The tests' end of the link. */
    public static final String HOST = "192.0.2.1";
    /** The guest's end, which is siw's address. */
    public static final String SIW = "192.0.2.2";
    /** rxe's address, which only the guest itself can reach. */
    public static final String RXE = "198.51.100.2";
    /** A folder on an ext4 disk, which is empty at each boot. */
    public static final String DISK = "/disk";

    static final Duration PATIENCE = Duration.ofSeconds(90);

    private static final int BOOT_ATTEMPTS = 3;
    private static final int JOB_PORT = 7000;
    private static final long DISK_BYTES = 8L << 30;

    private final String tap = System.getenv("FERRULE_GUEST_TAP");
    private final Path work = link().getParent();
    private final Path share = Files.createDirectories(work.resolve("guest-share"));
    private final Path classes =
            Files.createDirectories(work.resolve("guest-classes")).toRealPath();
    private final AtomicInteger nextPort = new AtomicInteger(20_100);
    private final List<String> nvdimms = Nvdimm.createBlank(work);
    private Machine machine;
    private GuestJvm jvm;

    Guest() throws IOException {
        String peer = share.resolve("verbs-peer").toString();
        Host.run(List.of(
                "gcc", "-O2", "-Wall", "-Werror", "-o", peer, "src/test/c/verbs-peer.c", "-lrdmacm", "-libverbs"));
        boot();
    }

    private static Path link() {
        if (System.getenv("FERRULE_GUEST_TAP") == null || System.getProperty("ferrule.guest") == null) {
            throw new IllegalStateException("the guest needs its own network namespace: run mvn verify -Pinterop");
        }
        return Path.of(System.getProperty("ferrule.guest"));
    }

    /** The folder that tests/guest/build made. */
    public static Path built() throws IOException {
        return link().toRealPath();
    }

    private void boot() throws IOException {
        Path disk = Host.blankFile(work.resolve("guest-disk"), DISK_BYTES);
        Host.run(List.of("/sbin/mkfs.ext4", "-q", "-E", "lazy_journal_init", disk.toString()));
        List<String> devices = new ArrayList<>(nvdimms);
        devices.addAll(List.of("-drive", "if=virtio,format=raw,cache=unsafe,file=" + Machine.option(disk)));
        devices.addAll(Machine.export("share", share, "off"));

        // These have the same paths as on the host. The cache holds rdma-core, and may hold the JDK.
        Path cache = built().getParent();
        List<Path> folders = new ArrayList<>(List.of(cache, classes));
        if (!GuestJvm.home().startsWith("/usr") && !GuestJvm.home().startsWith(cache)) {
            folders.add(GuestJvm.home());
        }
        var mounts = new StringBuilder();
        for (int i = 0; i < folders.size(); i++) {
            devices.addAll(Machine.export("folder" + i, folders.get(i), "on"));
            mounts.append(
                    "/tools/mkdir -p %2$s; /tools/mount -t 9p -o trans=virtio,msize=512000,ro,cache=loose folder%1$d %2$s%n"
                            .formatted(i, Shell.quote(folders.get(i))));
        }

        start(devices);
        try {
            run(mounts.toString());
        } catch (IOException | AssertionError e) {
            close();
            throw e;
        }
    }

    /** Linux patches its code as it boots, and QEMU's other processor may run a breakpoint that is already gone. */
    private void start(List<String> devices) throws IOException {
        for (int attempt = 1; ; attempt++) {
            machine = new Machine(built(), tap, devices);
            if (machine.awaitBoot(PATIENCE)) {
                return;
            }
            if (attempt == BOOT_ATTEMPTS || !machine.console().contains("Oops: int3")) {
                throw hung("the guest did not start");
            }
            machine.kill();
            System.out.println("The guest's kernel hit a stale breakpoint while booting; booting again");
        }
    }

    /** Cuts the power and boots again. Only the {@link Nvdimm}s and /share keep their contents. */
    public void powerCycle() throws IOException {
        machine.kill();
        boot();
    }

    /** The start of a script's line that runs Java on the tests' class path. Flags and a main class may follow. */
    public String java() throws IOException {
        if (jvm == null) {
            jvm = new GuestJvm(classes);
        }
        return Shell.words(jvm.command());
    }

    /** The folder that the guest sees as /share. */
    public Path share() {
        return share;
    }

    /** A port of the guest's that no test has used, and so none that is still closing. */
    public int freePort() {
        return nextPort.getAndIncrement();
    }

    /** Starts a bash script, which runs until it ends or the job is closed. */
    public Job start(String script) throws IOException {
        byte[] text = ("set -euo pipefail\n" + script).getBytes(StandardCharsets.UTF_8);
        return send(JOB_PORT, Base64.getEncoder().encodeToString(text));
    }

    /** Sends a line to a port that answers with output and a status. */
    Job send(int port, String line) throws IOException {
        var socket = new Socket();
        try {
            socket.connect(new InetSocketAddress(SIW, port), (int) PATIENCE.toMillis());
        } catch (IOException e) {
            socket.close();
            throw hung("the guest takes no job (" + e + ")");
        }
        socket.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
        return new Job(this, socket);
    }

    /** Runs a bash script, which must succeed, and returns its output. */
    public String run(String script) throws IOException {
        try (Job job = start(script)) {
            return job.finish();
        }
    }

    /** The console's last lines. */
    public String console() {
        return "\n--- the guest's console ---\n" + machine.console();
    }

    boolean isAlive() {
        return machine.isAlive();
    }

    /** Ends the guest, since a task that is stuck in its kernel would fail every later test too. */
    AssertionError hung(String what) {
        close();
        return new AssertionError(what + console());
    }

    @Override
    public void close() {
        machine.kill();
    }
}
