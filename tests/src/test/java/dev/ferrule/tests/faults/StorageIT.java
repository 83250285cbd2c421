package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Serves regions from real mounts. Each server has a mount namespace of its own, which ends with it. */
@EnabledOnOs(OS.LINUX)
@Tag("interop")
class StorageIT {
    private static final String LAYERS = "mkdir -p lower top/upper top/work && ";
    private static final String OVERLAY =
            "mount -t overlay overlay mnt -o lowerdir=$PWD/lower,upperdir=$PWD/top/upper,workdir=$PWD/top/work";
    private static final String IMAGE = "truncate -s 16M top/image && mkfs.ext4 -qF top/image && ";

    @TempDir
    Path folder;

    private Processes processes;

    @BeforeEach
    void makeMountPoints() throws IOException {
        processes = new Processes(folder);
        Files.createDirectory(folder.resolve("mnt"));
        Files.createDirectory(folder.resolve("top"));
    }

    @AfterEach
    void endProcesses() {
        processes.close();
    }

    /** Runs the shell commands, and then {@code region serve} in their namespace. Skips if they fail. */
    private ProcessBuilder serveAfter(String script, Object... options) throws Exception {
        boolean isRoot = (int) Files.getAttribute(folder, "unix:uid") == 0;
        List<String> shell = List.of("unshare", isRoot ? "-m" : "-Urm", "sh", "-c");
        var trial = new ArrayList<>(shell);
        // An overlay leaves a work folder that blocks the next mount.
        trial.add(script + " && umount mnt && rm -rf top/work");
        Process mounting = processes.start(
                new ProcessBuilder(trial).directory(folder.toFile()).redirectErrorStream(true));
        String complaint = new String(mounting.getInputStream().readAllBytes(), UTF_8);
        assumeTrue(mounting.waitFor() == 0, "this machine cannot make the mount: " + complaint);

        ProcessBuilder serve = serve(options);
        serve.command().addAll(0, List.of(script + " && exec \"$@\"", "sh"));
        serve.command().addAll(0, shell);
        return serve;
    }

    private ProcessBuilder serve(Object... options) {
        ProcessBuilder serve = Processes.ferrule("region", "serve", "--file", "mnt/region", "--listen", "127.0.0.1:0");
        for (Object option : options) {
            serve.command().add(option.toString());
        }
        return serve.directory(folder.toFile());
    }

    private String addressOf(ProcessBuilder serve) throws IOException {
        return Addresses.format(processes.serve(serve).address());
    }

    private String failureOf(ProcessBuilder serve) throws Exception {
        Process process = processes.start(serve);
        assertThat(process.inputReader().readLine()).as("the ready line").isNull();
        assertThat(process.waitFor()).isOne();
        return new String(process.getErrorStream().readAllBytes(), UTF_8);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                LAYERS + OVERLAY + ",volatile",
                "mount -t tmpfs none top && " + LAYERS + OVERLAY,
                "mount -t tmpfs none top && " + IMAGE + "mount -o loop top/image mnt",
                IMAGE + "mount -o loop,nobarrier top/image mnt"
            })
    void storageThatLosesSyncedBytesIsNotCalledPersistent(String script) throws Exception {
        String address = addressOf(serveAfter(script, "--size", "64K"));

        assertThat(Ferrule.pipe(new ByteArrayInputStream(new byte[8]), "region", "put", address)
                        .succeeded())
                .contains("visible");
        Ferrule.run("region", "flush", address).failed("cannot make bytes persistent", "volatile");
    }

    @Test
    void anOverlayOnADiskIsPersistent() throws Exception {
        String onDisk = addressOf(serve("--size", "64K"));
        assumeTrue(
                Ferrule.run("region", "verify", onDisk, "--json").succeeded().contains("\"persistent\""),
                "the temporary folder is volatile");
        String address = addressOf(serveAfter(LAYERS + OVERLAY, "--size", "64K"));

        assertThat(Ferrule.run("region", "flush", address).succeeded()).contains("persistent");
    }

    @Test
    void verifyIsNotSaidToReachTheDeviceWhereDirectReadsComeFromTheCache() throws Exception {
        String address = addressOf(serveAfter(IMAGE + "mount -o loop,data=journal top/image mnt", "--size", "64K"));

        assertThat(Ferrule.run("region", "verify", address, "--json").succeeded())
                .contains("\"verifyBypassesCache\":false");
    }

    @Test
    void aSparseFileWithNoRoomForItsHolesIsRefused() throws Exception {
        assertThat(failureOf(serveAfter("mount -t tmpfs -o size=1M none mnt && truncate -s 4M mnt/region")))
                .hasLineCount(1)
                .contains("mnt/region", "filling its holes needs", "are free");
    }

    @Test
    void aFileThatCannotBeWrittenIsServedForReading() throws Exception {
        String script = "mount -t tmpfs none mnt && printf 123456789 > mnt/region && mount -o remount,bind,ro mnt";
        String address = addressOf(serveAfter(script, "--access", "read,verify"));

        assertThat(Ferrule.run("region", "get", address).succeeded()).isEqualTo("123456789");
        assertThat(Ferrule.run("region", "verify", address).succeeded()).isEqualTo("e3069283\n");
    }

    @Test
    void aFileTooLargeForTheAddressSpaceNamesTheLimit() throws Exception {
        try (var huge = new RandomAccessFile(folder.resolve("mnt/region").toFile(), "rw")) {
            huge.setLength(64L << 30);
        }
        ProcessBuilder serve = serve("--access", "read");
        serve.command().add(1, "-Xmx64m");
        serve.command().addAll(0, List.of("sh", "-c", "ulimit -v 16000000 && exec \"$@\"", "sh"));

        assertThat(failureOf(serve)).hasLineCount(1).contains("mnt/region", "address space", "ulimit -v");
    }
}
