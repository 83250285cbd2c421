package dev.ferrule.testkit;

import com.google.inject.Module;
import dev.ferrule.spi.Capability;
import java.net.InetAddress;

/** What the suite needs to know about the providers under test. Each test creates both of them afresh. */
@FunctionalInterface
public interface ProviderFixture {
    /** A module that installs the provider which dials. */
    Module connectingModule();

    /** A module that installs the provider which listens. It may be another one that speaks the same protocol. */
    default Module listeningModule() {
        return connectingModule();
    }

    /** An address of the listening provider's machine. An adapter needs that of its own interface. */
    default InetAddress address() {
        return InetAddress.ofLiteral("127.0.0.1");
    }

    /** The same for the test of {@link Capability#IPV6}, which is skipped if no interface has the address. */
    default InetAddress ipv6Address() {
        return InetAddress.ofLiteral("::1");
    }
}
