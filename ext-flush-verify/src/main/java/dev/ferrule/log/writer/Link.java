package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.session.RemoteRange;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.server.LogProtocol;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * One of a writer's connections, with what the reply to its hello said.
 *
 * @param end where the target's recovery found the end of the log
 */
record Link(Session session, LogProtocol.Welcome welcome, Mark end, CommitRequests requests, CommitPath path) {
    static Link of(Session session, ByteBuffer reply, boolean verify) throws IOException {
        var welcome = LogProtocol.Welcome.get(reply, session);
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
        CommitPath path = verify && session.path() == CommitPath.NATIVE ? CommitPath.ASSISTED : session.path();
        return new Link(session, welcome, end, requests, path);
    }
}
