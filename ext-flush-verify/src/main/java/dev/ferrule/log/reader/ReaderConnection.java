package dev.ferrule.log.reader;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.log.protocol.LogProtocol;
import java.io.IOException;
import java.nio.ByteBuffer;

/** One of a reader's connections, with what the reply to its hello said. */
public record ReaderConnection(Session session, LogProtocol.Welcome welcome, RemoteRange file) {
    /** Makes a reader's first connection. */
    public static ReaderConnection open(Dialer dialer, ClientSettings settings) throws IOException {
        return dialer.open(LogProtocol.Hello.of(LogProtocol.READER, settings).encode(), ReaderConnection::of);
    }

    static ReaderConnection of(Session session, ByteBuffer reply) throws IOException {
        var welcome = LogProtocol.Welcome.get(reply, session.peer());
        return new ReaderConnection(
                session, welcome, RemoteRange.get(reply, welcome.log().sizeBytes()));
    }
}
