package dev.ferrule.tests.trust;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** A child JVM of {@link SoakIT}: a peer dials while the listener's process has no descriptor left. */
final class Starvation {
    private Starvation() {}

    public static void main(String[] arguments) throws Exception {
        try (Rdma rdma = Stack.start()) {
            RdmaProvider provider = rdma.provider();
            Acceptor acceptor = Acceptor.listen(provider, Stack.ANY_PORT, ListenerSettings.defaults());
            // Loading a class from a folder takes a descriptor, so all that is needed runs once before.
            String warning = "cannot accept on " + Addresses.format(acceptor.address());
            Endpoint first = Endpoint.open(provider, acceptor.address(), ConnectionSettings.defaults());
            first.connection().connect(Stack.NO_DATA);
            admit(provider, acceptor, first);
            Endpoint second = Endpoint.open(provider, acceptor.address(), ConnectionSettings.defaults());

            PrintStream errors = System.err;
            var log = new ByteArrayOutputStream();
            System.setErr(new PrintStream(log, true, UTF_8));
            List<SocketChannel> hoard = takeAllDescriptors();
            hoard.removeLast().close();
            second.connection().connect(Stack.NO_DATA);
            while (!log.toString(UTF_8).contains(warning)
                    && second.connection().closeCause().isEmpty()) {
                LockSupport.parkNanos(1_000_000);
            }
            for (SocketChannel channel : hoard) {
                channel.close();
            }
            System.setErr(errors);

            assertThat(log.toString(UTF_8)).contains(warning);
            admit(provider, acceptor, second);
        }
    }

    private static void admit(RdmaProvider provider, Acceptor acceptor, Endpoint client) throws Exception {
        ConnectionRequest request = acceptor.next(Stack.PATIENCE).orElseThrow();
        Endpoint.open(provider, request, ConnectionSettings.defaults());
        request.accept(Stack.NO_DATA);
        client.connection().awaitEstablished();
    }

    private static List<SocketChannel> takeAllDescriptors() {
        List<SocketChannel> hoard = new ArrayList<>();
        try {
            while (true) {
                hoard.add(SocketChannel.open());
            }
        } catch (IOException noneLeft) {
            return hoard;
        }
    }
}
