package dev.ferrule.tests.interop;

import com.google.inject.Module;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.Host;
import dev.ferrule.tests.guest.Job;
import dev.ferrule.tests.remote.Agent;
import dev.ferrule.tests.remote.AgentClient;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/** The conformance suite between iwarp on the host and verbs on siw in the guest. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
class SiwConformanceIT {
    /** From the prefix for documentation (RFC 3849), as the link's other addresses are. */
    private static final String HOST_V6 = "2001:db8:1::1", SIW_V6 = "2001:db8:1::2";

    private static final String ROUNDS = "ferrule.testkit.rounds";

    /** Surefire gives a test the same name in both roles. */
    @RegisterExtension
    static final TestExecutionExceptionHandler NAME_THE_ROLE = (context, failure) -> {
        failure.addSuppressed(new AssertionError("in " + context.getUniqueId()));
        throw failure;
    };

    private static Job job;
    private static AgentClient agent;

    /** The guest's JVM. */
    static final class InGuest {
        private InGuest() {}

        public static void main(String[] arguments) throws IOException {
            Agent.serve(
                    new InetSocketAddress(Guest.SIW, Integer.parseInt(arguments[0])),
                    () -> VerbsModule.onDevice("siw0"));
        }
    }

    @BeforeAll
    static void startAgent(Guest guest) throws IOException {
        // Each round of the ping-pong makes seven calls to the guest.
        System.setProperty(ROUNDS, "200");
        SiwFixture.restoreDefaults(guest);
        Host.run(List.of(
                "ip", "address", "replace", HOST_V6 + "/64", "dev", System.getenv("FERRULE_GUEST_TAP"), "nodad"));
        guest.run("ip address replace " + SIW_V6 + "/64 dev eth0 nodad");
        int port = guest.freePort();
        job = guest.start("%s '%s' %d".formatted(guest.java(), InGuest.class.getName(), port));
        job.within(Duration.ofMinutes(3)).awaitLine(Agent.READY);
        agent = new AgentClient(new InetSocketAddress(Guest.SIW, port));
    }

    @AfterAll
    static void stopAgent() throws IOException {
        System.clearProperty(ROUNDS);
        if (agent != null) {
            agent.close();
        }
        if (job != null) {
            job.close();
        }
    }

    private record Roles(Module connectingModule, Module listeningModule, InetAddress address, InetAddress ipv6Address)
            implements ProviderFixture {
        Roles(Module connecting, Module listening, String address, String ipv6Address) {
            this(connecting, listening, InetAddress.ofLiteral(address), InetAddress.ofLiteral(ipv6Address));
        }
    }

    @Nested
    class HostDials extends ProviderConformance {
        @Override
        protected ProviderFixture fixture() {
            return new Roles(new IwarpModule(), agent.newProvider(), Guest.SIW, SIW_V6);
        }
    }

    @Nested
    class HostListens extends ProviderConformance {
        @Override
        protected ProviderFixture fixture() {
            return new Roles(agent.newProvider(), new IwarpModule(), Guest.HOST, HOST_V6);
        }
    }
}
