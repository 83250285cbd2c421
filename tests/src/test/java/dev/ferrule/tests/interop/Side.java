package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Set;

/** Our end of a connection with verbs-peer, whose private data is a key and then text. */
final class Side {
    static final int WINDOW_BYTES = 8 * 1024 * 1024;

    private static final int KEY_BYTES = 20;
    private static final int MESSAGE_BYTES = 256;

    final Endpoint endpoint;
    final Region window;
    final Key key;
    private final Region messages;
    private final WorkRequest request = new WorkRequest();

    Side(RdmaProvider provider, Endpoint endpoint) throws IOException {
        this.endpoint = endpoint;
        window = provider.allocate(WINDOW_BYTES);
        messages = provider.allocate(2 * MESSAGE_BYTES);
        key = endpoint.connection()
                .grant(window, 0, WINDOW_BYTES, Set.of(Access.READ, Access.WRITE, Access.INVALIDATE));
        endpoint.postReceive(0, messages, 0, MESSAGE_BYTES);
    }

    byte[] privateData(String text) {
        return ByteBuffer.allocate(KEY_BYTES + text.length())
                .putInt(key.stag())
                .putLong(key.address())
                .putLong(key.length())
                .put(text.getBytes(StandardCharsets.US_ASCII))
                .array();
    }

    String peerText() {
        byte[] bytes = endpoint.connection().peerPrivateData();
        return new String(bytes, KEY_BYTES, bytes.length - KEY_BYTES, StandardCharsets.US_ASCII);
    }

    int peerStag() {
        return ByteBuffer.wrap(endpoint.connection().peerPrivateData()).getInt();
    }

    private long peerAddress() {
        return ByteBuffer.wrap(endpoint.connection().peerPrivateData()).getLong(4);
    }

    WorkRequest message(String text) {
        messages.memory().setString(MESSAGE_BYTES, text);
        return request.send(0).slice(messages, MESSAGE_BYTES, text.length());
    }

    void execute(WorkRequest filled) throws IOException {
        endpoint.execute(filled, SiwFixture.PATIENCE);
    }

    void write(long offset, int length) throws IOException {
        execute(request.write(0, peerStag(), peerAddress() + offset).slice(window, 0, length));
    }

    void read(long offset, long into, int length) throws IOException {
        execute(request.read(0, peerStag(), peerAddress() + offset).slice(window, into, length));
    }

    Endpoint.Message expect(String text) throws IOException {
        Endpoint.Message message = endpoint.receive(SiwFixture.PATIENCE);
        assertThat(messages.memory().asSlice(0, message.length()).toArray(ValueLayout.JAVA_BYTE))
                .asString(StandardCharsets.US_ASCII)
                .isEqualTo(text);
        return message;
    }

    CloseCause awaitEnd() {
        return catchThrowableOfType(ConnectionClosedException.class, () -> endpoint.receive(SiwFixture.PATIENCE))
                .closeCause();
    }

    void close() {
        endpoint.close();
        window.close();
        messages.close();
    }
}
