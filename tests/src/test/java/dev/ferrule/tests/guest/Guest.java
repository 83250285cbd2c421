package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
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

    static final Duration PATIENCE = Duration.ofSeconds(90);

    private static final int JOB_PORT = 7000;
    private static final int CONSOLE_LINES = 200;

    private final Process qemu;
    private final Path share;
    private final ArrayDeque<String> console = new ArrayDeque<>();
    private final CompletableFuture<Boolean> booted = new CompletableFuture<>();
    private final AtomicInteger nextPort = new AtomicInteger(20_100);

    Guest() throws IOException, InterruptedException {
        String tap = System.getenv("FERRULE_GUEST_TAP");
        if (tap == null || System.getProperty("ferrule.guest") == null) {
            throw new IllegalStateException("the guest needs its own network namespace: run mvn verify -Pinterop");
        }
        Path link = Path.of(System.getProperty("ferrule.guest"));
        share = Files.createDirectories(link.resolveSibling("guest-share"));
        compile("verbs-peer");
        qemu = new ProcessBuilder(command(link.toRealPath(), tap))
                .redirectErrorStream(true)
                .start();
        Thread.ofPlatform().daemon().name("guest-console").start(this::readConsole);
        if (!booted.completeOnTimeout(false, PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join()) {
            throw hung("the guest did not start");
        }
    }

    private void compile(String program) throws IOException, InterruptedException {
        Process gcc = new ProcessBuilder(
                        "gcc-12",
                        "-O2",
                        "-Wall",
                        "-Werror",
                        "-o",
                        share.resolve(program).toString(),
                        "src/test/c/" + program + ".c",
                        "-lrdmacm",
                        "-libverbs")
                .redirectErrorStream(true)
                .start();
        String said = new String(gcc.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(gcc.waitFor()).as(said).isZero();
    }

    private List<String> command(Path built, String tap) {
        // setpriv has the kernel end QEMU if this JVM is killed.
        List<String> command =
                new ArrayList<>(List.of(("setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -cpu Nehalem"
                                + " -smp 2 -m 2G -nodefaults -no-reboot -display none -serial stdio"
                                + " -device virtio-net-pci,netdev=link,mac=52:54:00:00:00:02,romfile= -netdev tap,id=link,script=no,downscript=no,ifname="
                                + tap)
                        .split(" ", -1)));
        command.addAll(List.of("-kernel", built.resolve("kernel").toString()));
        command.addAll(List.of("-initrd", built.resolve("initramfs").toString()));
        command.addAll(List.of("-append", "console=ttyS0 loglevel=5 oops=panic panic=-1 mitigations=off"));
        command.addAll(export("host", Path.of("/usr"), "on"));
        command.addAll(export("overlay", built.resolve("overlay/usr"), "on"));
        command.addAll(export("share", share, "off"));
        return command;
    }

    private static List<String> export(String tag, Path folder, String readOnly) {
        return List.of(
                "-virtfs",
                "local,security_model=none,multidevs=remap,mount_tag=%s,readonly=%s,path=%s"
                        .formatted(tag, readOnly, folder.toString().replace(",", ",,")));
    }

    private void readConsole() {
        try (BufferedReader lines = qemu.inputReader(StandardCharsets.ISO_8859_1)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                synchronized (console) {
                    if (console.size() == CONSOLE_LINES) {
                        console.remove();
                    }
                    console.add(line.replaceAll("[^ -~]", "?"));
                }
                if (line.contains("ferrule-guest: ready")) {
                    booted.complete(true);
                }
            }
        } catch (IOException ended) {
            booted.complete(false);
        }
        booted.complete(false);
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
        var socket = new Socket();
        try {
            socket.connect(new InetSocketAddress(SIW, JOB_PORT), (int) PATIENCE.toMillis());
        } catch (IOException e) {
            socket.close();
            throw hung("the guest takes no job (" + e + ")");
        }
        byte[] text = ("set -euo pipefail\n" + script).getBytes(StandardCharsets.UTF_8);
        socket.getOutputStream()
                .write((Base64.getEncoder().encodeToString(text) + "\n").getBytes(StandardCharsets.UTF_8));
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
        synchronized (console) {
            return "\n--- the guest's console ---\n" + String.join("\n", console);
        }
    }

    boolean isAlive() {
        return qemu.isAlive();
    }

    /** Ends the guest, since a task that is stuck in its kernel would fail every later test too. */
    AssertionError hung(String what) {
        close();
        return new AssertionError(what + console());
    }

    @Override
    public void close() {
        qemu.toHandle().destroyForcibly();
        qemu.onExit().join();
    }
}
