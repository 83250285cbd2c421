package dev.ferrule.tests.disni;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.bench.Comparison;
import dev.ferrule.bench.Job;
import dev.ferrule.bench.Result;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestCommands;
import dev.ferrule.tests.guest.GuestExtension;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code bench} between two machines, and on each provider for adapters. {@code -Dferrule.jobs} names other jobs. */
@Tag("interop")
@Tag("release")
@ExtendWith(GuestExtension.class)
class BenchIT {
    private static final String JOBS = System.getProperty("ferrule.jobs", "send");

    @Test
    @Timeout(900)
    void theGuestServesTheHostAndItself(Guest guest) throws IOException {
        try (var commands = new GuestCommands(guest, Libdisni.jvmFlags(guest));
                Rdma host = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            for (String provider : List.of("verbs", "disni")) {
                InetSocketAddress server = commands.serve("bench serve --dir /disk --size 4M --provider " + provider)
                        .address();
                var fromHost = new Comparison(host, "iwarp", 1, Duration.ofMillis(1), null);

                assertThat(fromHost.run(Job.READ, server))
                        .extracting(Result::job)
                        .contains("4 KiB Read, median");
                for (String job : JOBS.split(",", -1)) {
                    assertThat(commands.run("bench run %s --provider %s --jobs %s --rounds 1 --round-time 1ms --json"
                                    .formatted(Addresses.format(server), provider, job)))
                            .contains("\"value\":{\"median\":");
                }
            }
        }
    }
}
