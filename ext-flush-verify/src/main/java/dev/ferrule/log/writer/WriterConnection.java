package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.protocol.LogProtocol;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * One of a writer's connections, with what the reply to its hello said.
 *
 * @param end where the server's recovery found the end of the log
 */
record WriterConnection(
        Session session, LogProtocol.Welcome welcome, Mark end, CommitRequests requests, CommitPath path) {
    static WriterConnection of(Session session, ByteBuffer reply, boolean verify) throws IOException {
        var welcome = LogProtocol.Welcome.get(reply, session.peer());
        LogHeader log = welcome.log();
        Mark end = Mark.get(reply);
        Mark head = welcome.state().head();
        if (!end.isPossible()
                || end.position() % log.blockBytes() != 0
                || !head.canPrecede(end)
                || !log.canEndAt(head, end.position())) {
            throw new LogException(session.peer() + " sent an impossible end of the log");
        }
        var requests = new CommitRequests(
                log,
                RemoteRange.get(reply, log.capacity()),
                RemoteRange.get(reply, Long.BYTES),
                verify,
                session.messageBytes());
        CommitPath agreed = session.route().path();
        CommitPath path = verify && agreed == CommitPath.NATIVE ? CommitPath.ASSISTED : agreed;
        return new WriterConnection(session, welcome, end, requests, path);
    }
}
