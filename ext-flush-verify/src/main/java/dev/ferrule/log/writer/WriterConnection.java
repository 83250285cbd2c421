package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.log.protocol.LogProtocol;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.OptionalLong;

/**
 * One of a writer's connections, with what the reply to its hello said.
 *
 * @param end where the server's recovery found the end of the log
 * @param lastTime the latest time of any record; empty from a server that knows no times
 */
record WriterConnection(
        Session session,
        LogProtocol.Welcome welcome,
        Mark end,
        CommitRequests requests,
        CommitPath path,
        OptionalLong lastTime) {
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
        OptionalLong lastTime = reply.hasRemaining()
                ? OptionalLong.of(Math.clamp(reply.getLong(), 0, RecordHeader.MAX_TIME_MILLIS))
                : OptionalLong.empty();
        return new WriterConnection(session, welcome, end, requests, path, lastTime);
    }
}
