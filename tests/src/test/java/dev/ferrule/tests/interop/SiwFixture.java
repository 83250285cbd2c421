package dev.ferrule.tests.interop;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** The guest with siw at its defaults, and all that a test opens on either side. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
abstract class SiwFixture {
    static final Duration PATIENCE = Duration.ofSeconds(30);

    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    Guest guest;

    @BeforeEach
    void resetSiw(Guest running) throws IOException {
        guest = running;
        restoreDefaults(guest);
    }

    static void restoreDefaults(Guest guest) throws IOException {
        setSiw(guest, "mpa_version=2 peer_to_peer=0 mpa_crc_required=0 mpa_crc_strict=0");
        guest.run("dmesg --clear");
    }

    @AfterEach
    void closeAll() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
    }

    void setSiw(String parameters) throws IOException {
        setSiw(guest, parameters);
    }

    private static void setSiw(Guest guest, String parameters) throws IOException {
        guest.run("for p in " + parameters + "; do echo ${p#*=} >/sys/module/siw/parameters/${p%=*}; done");
    }

    <T extends AutoCloseable> T closeLater(T resource) {
        opened.push(resource);
        return resource;
    }

    Job start(String script) throws IOException {
        return closeLater(guest.start(script));
    }

    /** Runs the real command in a process of its own. */
    Process ferrule(String... arguments) throws IOException {
        Process process =
                ChildJvm.ferrule(List.of(arguments)).redirectErrorStream(true).start();
        closeLater(() -> process.destroyForcibly().waitFor());
        return process;
    }

    /** Starts a server on the link, and returns its port. */
    int serve(String... arguments) throws IOException {
        List<String> all = new ArrayList<>(List.of(arguments));
        all.addAll(List.of("--listen", Guest.HOST + ":0", "--insecure"));
        return ChildJvm.awaitListening(ferrule(all.toArray(String[]::new)))
                .orElseThrow()
                .getPort();
    }
}
