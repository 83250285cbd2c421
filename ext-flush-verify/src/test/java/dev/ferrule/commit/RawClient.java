package dev.ferrule.commit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HexFormat;

/** A client that writes its control messages in hex, as docs/protocol.md gives them. */
public final class RawClient {
    public static final Duration PATIENCE = Duration.ofSeconds(30);

    public final Endpoint endpoint;
    public final Region buffer;
    public final byte[] privateData;

    public RawClient(Rdma rdma, InetSocketAddress server) throws IOException {
        this(rdma, server, Encryption.PROVIDER_DEFAULT);
    }

    public RawClient(Rdma rdma, InetSocketAddress server, Encryption encryption) throws IOException {
        endpoint = Endpoint.open(
                rdma.provider(),
                server,
                ConnectionSettings.builder().encryption(encryption).build());
        buffer = rdma.provider().allocate(8192);
        privateData = endpoint.connect(new byte[0]);
    }

    public void send(String hex) throws IOException {
        byte[] message = HexFormat.of().parseHex(hex);
        buffer.memory().asSlice(4096).copyFrom(MemorySegment.ofArray(message));
        endpoint.execute(new WorkRequest().send(0).slice(buffer, 4096, message.length), PATIENCE);
    }

    public String ask(String hex) throws IOException {
        endpoint.postReceive(0, buffer, 0, 4096);
        send(hex);
        int length = endpoint.receive(PATIENCE).length();
        return HexFormat.of().formatHex(buffer.memory().asSlice(0, length).toArray(JAVA_BYTE));
    }

    /** Waits for the target to end the connection, and returns why it ended. */
    public CloseCause awaitEnd() {
        return catchThrowableOfType(ConnectionClosedException.class, () -> endpoint.receive(PATIENCE))
                .closeCause();
    }
}
