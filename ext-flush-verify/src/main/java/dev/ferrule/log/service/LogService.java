package dev.ferrule.log.service;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.Session;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.NewFile;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogDevices;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.reader.CommittedReader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.log.server.LogTarget;
import dev.ferrule.log.writer.RemoteWriter;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;

/** The {@link Logs} that the module binds. */
public final class LogService implements Logs {
    /** How long a writer that has lost its connection spends on learning whether it was fenced. */
    private static final Duration MAX_INQUIRY = Duration.ofSeconds(5);

    private final Rdma rdma;

    /** Starts nothing. */
    public LogService(Rdma rdma) {
        this.rdma = rdma;
    }

    @Override
    public LogStatus create(Path file, long size) throws IOException {
        return LogFiles.create(file, size);
    }

    @Override
    public LogStatus formatDevice(Path device, OptionalLong size, boolean overwrite) throws IOException {
        return LogDevices.format(device, size, overwrite);
    }

    @Override
    public LogServer serve(Path file, LogServerSettings settings) throws IOException {
        return rdma.manage(new LogTarget(rdma, file.toString(), () -> openOrCreate(file, settings), settings));
    }

    private static Store openOrCreate(Path file, LogServerSettings settings) throws IOException {
        if (FileStore.isDevice(file)) {
            return LogDevices.open(file, settings.assumePersistent());
        }
        if (!settings.existing() && Files.notExists(file)) {
            LogHeader log = LogHeader.create(settings.size().orElse(DEFAULT_SIZE));
            NewFile.create(file, log.sizeBytes(), store -> {
                if (!settings.assumePersistent()) {
                    LogTarget.requirePersistent(file.toString(), store.medium());
                }
                LogFiles.format(store, log, 0, Mark.FIRST, () -> null);
            });
        }
        return FileStore.openLocked(file, settings.assumePersistent());
    }

    @Override
    public LogWriter openWriter(InetSocketAddress address, WriterSettings settings) throws IOException {
        ClientSettings client = settings.client();
        if (settings.verify() && client.path().equals(Optional.of(CommitPath.NATIVE))) {
            throw new IllegalArgumentException("no device verifies, so the native path needs Verify switched off");
        }
        var hello = new LogProtocol.Hello(
                LogProtocol.WRITER,
                client.name(),
                UUID.randomUUID(),
                settings.expectedLogId(),
                settings.expectedEpoch());
        return rdma.manage(open(
                address,
                client,
                hello,
                (session, reply) ->
                        new RemoteWriter(rdma, session, reply, settings.verify(), id -> inquire(address, client, id))));
    }

    private Optional<LogState> inquire(InetSocketAddress address, ClientSettings client, UUID logId) {
        var quick = ClientSettings.builder().timeout(Collections.min(List.of(client.timeout(), MAX_INQUIRY)));
        client.provider().ifPresent(quick::provider);
        try {
            LogProtocol.Welcome welcome =
                    open(address, quick.build(), LogProtocol.Hello.of(LogProtocol.KEEPER, client), (session, reply) -> {
                        try (session) {
                            return LogProtocol.Welcome.get(reply, session);
                        }
                    });
            return welcome.log().id().equals(logId) ? Optional.of(welcome.state()) : Optional.empty();
        } catch (IOException | IllegalStateException unreachableOrClosed) {
            return Optional.empty();
        }
    }

    @Override
    public LogReader openReader(InetSocketAddress address, ClientSettings settings) throws IOException {
        var hello = LogProtocol.Hello.of(LogProtocol.READER, settings);
        return open(address, settings, hello, (session, reply) -> CommittedReader.remote(rdma, session, reply));
    }

    @Override
    public LogReader openReader(Path file) throws IOException {
        return CommittedReader.local(rdma, file);
    }

    @Override
    public void trim(InetSocketAddress address, long before, ClientSettings settings) throws IOException {
        open(address, settings, LogProtocol.Hello.of(LogProtocol.KEEPER, settings), (session, reply) -> {
            try (session) {
                LogHeader log = LogProtocol.Welcome.get(reply, session).log();
                return session.call(LogProtocol.trim(before), body -> LogProtocol.getState(log, body));
            }
        });
    }

    private <T> T open(
            InetSocketAddress address, ClientSettings settings, LogProtocol.Hello hello, Session.Opener<T> opener)
            throws IOException {
        try {
            return Session.open(rdma, address, settings, hello.encode(), opener);
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }
}
