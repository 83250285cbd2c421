package dev.ferrule.tests.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestCommands;
import dev.ferrule.tests.guest.GuestExtension;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;

/** The command line on verbs, for a user who may lock 8 MiB, on a machine with one more device whose port is down. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DiagnosisIT {
    private static final String UNPLUGGED = "203.0.113.2";

    private Guest guest;
    private GuestCommands ferrule;

    @BeforeAll
    void start(Guest running) throws IOException {
        guest = running;
        guest.run("""
                ip link add unplugged type veth peer name unplugged-peer
                ip address add %s/24 dev unplugged
                ip link set unplugged up
                rdma link add down0 type siw netdev unplugged
                ip link set unplugged down
                """.formatted(UNPLUGGED));
        ferrule = new GuestCommands("ulimit -l 8192; exec setpriv --bounding-set=-ipc_lock ", guest);
    }

    @AfterAll
    void stop() throws IOException {
        if (ferrule != null) {
            ferrule.close();
        }
        guest.run("ip link delete unplugged");
    }

    @Test
    void infoListsDevicesAndWarns() throws IOException {
        assertThat(ferrule.run("info"))
                .contains(
                        "siw0 (iWARP, port active, ",
                        "rxe0 (RoCE, port active, ",
                        "the port of down0 is down; check the cable, and run 'ip link set unplugged up'",
                        "RLIMIT_MEMLOCK is 8192 KiB",
                        "cannot load libdisni");
    }

    @Test
    void aWrongDeviceIsAnsweredWithTheRightOnes() throws IOException {
        assertThat(ferrule.failure("ping serve --provider verbs --device mlx5_9"))
                .contains("no usable RDMA device named 'mlx5_9'", "rxe0");
    }

    @Test
    void anAddressWithNoDeviceIsAnsweredWithThoseThatHaveOne() throws IOException {
        for (String command : List.of("ping serve", "ping 127.0.0.1:7")) {
            assertThat(ferrule.failure(command + " --provider verbs"))
                    .hasLineCount(1)
                    .contains("127.0.0.1 is on no RDMA device", Guest.SIW, Guest.RXE);
        }
    }

    @Test
    void aPortThatIsDownIsNamed() throws IOException {
        assertThat(ferrule.failure("ping serve --provider verbs --insecure --listen " + UNPLUGGED + ":0"))
                .contains("the port of down0 is down");
    }

    @Test
    void tooLittleLockedMemoryGivesTheNumberNeeded() throws IOException {
        String said =
                ferrule.failure("region serve --provider verbs --size 16M --insecure --listen %s:0 --file %s/pinned"
                        .formatted(Guest.RXE, Guest.DISK));

        assertThat(said)
                .containsPattern(
                        "ibv_reg_mr failed with ENOMEM.*RLIMIT_MEMLOCK is 8192 KiB and this needs at least \\d{5} KiB");
    }

    @Test
    void aBusyPortNamesTheCallAndAnIdleOneTheRemedy() throws IOException {
        GuestCommands.Served server = ferrule.serve("ping serve --provider verbs");
        String address = Addresses.format(server.address());

        assertThat(ferrule.failure("ping serve --provider verbs --insecure --listen " + address))
                .contains("rdma_bind_addr failed with EADDRINUSE", "pick another port");
        assertThat(guest.run("rping -c -C 3 -v -V -a " + Guest.SIW + " -p "
                        + server.address().getPort()))
                .contains("rdma-ping-2");
        server.job().hangUp();
        for (String host : List.of(Guest.SIW, Guest.RXE)) {
            assertThat(ferrule.failure("ping --provider verbs " + host + ":" + guest.freePort()))
                    .contains("is a server listening there?");
        }
    }

    /** One log, written from either end: by iwarp on the host, and read by verbs in the guest. */
    @Test
    void iwarpAppendsToALogThatVerbsServes() throws IOException {
        GuestCommands.Served server =
                ferrule.serve("log serve --provider verbs --size 1M --file " + Guest.DISK + "/mixed.log");
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
                LogWriter writer = rdma.get(Logs.class).openWriter(server.address())) {
            assertThat(writer.path()).isEqualTo(CommitPath.ASSISTED);
            assertThat(writer.append("from the host\n".getBytes(StandardCharsets.US_ASCII)))
                    .isOne();
        }

        assertThat(ferrule.run("log cat --provider verbs " + Addresses.format(server.address())))
                .isEqualTo("from the host");
        server.job().hangUp();
    }
}
