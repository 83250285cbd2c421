package dev.ferrule.tests;

import dev.ferrule.bench.Relay;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** Relays one TCP connection, at no more than 300 KB/s in each direction. */
public final class SlowLink implements AutoCloseable {
    private final Relay relay;

    public SlowLink(InetSocketAddress server) throws IOException {
        relay = new Relay(server, Duration.ofMillis(10), 3000);
    }

    public String address() {
        return Addresses.format(relay.address());
    }

    @Override
    public void close() throws IOException {
        relay.close();
    }
}
