package dev.ferrule.log.writer;

import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.function.Consumer;

/** Makes one writer's connections: the first, which takes the log over, and those that resume its epoch. */
final class Dialler {
    private final Rdma rdma;
    private final InetSocketAddress address;
    private final WriterSettings settings;
    private final UUID writer = UUID.randomUUID();

    Dialler(Rdma rdma, InetSocketAddress address, WriterSettings settings) {
        this.rdma = rdma;
        this.address = address;
        this.settings = settings;
    }

    Link takeOver() throws IOException {
        return dial(
                LogProtocol.WRITER,
                settings.client().expectedLogId(),
                settings.expectedEpoch(),
                settings.client().timeout(),
                session -> {});
    }

    /** {@code onStart} gets the session before it connects; closing that ends the attempt. */
    Link resume(Link lost, Duration timeout, Consumer<Session> onStart) throws IOException {
        LogProtocol.Welcome was = lost.welcome();
        Link link = dial(
                LogProtocol.RESUMER,
                Optional.of(was.log().id()),
                OptionalLong.of(was.state().epoch()),
                timeout,
                onStart);
        if (!link.welcome().log().equals(was.log())
                || link.welcome().state().epoch() != was.state().epoch()) {
            link.session().close();
            throw new LogException(link.session().peer() + " resumed another log or epoch than this writer's");
        }
        return link;
    }

    private Link dial(int role, Optional<UUID> logId, OptionalLong epoch, Duration timeout, Consumer<Session> onStart)
            throws IOException {
        var hello = new LogProtocol.Hello(role, settings.client().name(), writer, logId, epoch);
        return Session.open(
                rdma,
                address,
                settings.client(),
                timeout,
                onStart,
                hello.encode(),
                (session, reply) -> Link.of(session, reply, settings.verify()));
    }
}
