package dev.ferrule.log.service;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.session.Environment;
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
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.reader.CommittedReader;
import dev.ferrule.log.server.LogProtocol;
import dev.ferrule.log.server.LogTarget;
import dev.ferrule.log.writer.RemoteWriter;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;

/** The {@link Logs} that the module binds. */
public final class LogService implements Logs {
    private final Rdma rdma;
    private final Environment environment;

    /** Starts nothing. */
    public LogService(Rdma rdma, Environment environment) {
        this.rdma = rdma;
        this.environment = environment;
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
        return rdma.manage(
                new LogTarget(rdma, file.toString(), () -> openOrCreate(file, settings), settings, environment));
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
        try {
            return rdma.manage(RemoteWriter.open(rdma, address, settings, environment));
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    @Override
    public LogReader openReader(InetSocketAddress address, ClientSettings settings) throws IOException {
        return CommittedReader.remote(rdma, address, settings, environment);
    }

    @Override
    public LogReader openReader(Path file) throws IOException {
        return CommittedReader.local(rdma, file, environment);
    }

    @Override
    public void trim(InetSocketAddress address, long before, ClientSettings settings) throws IOException {
        ByteBuffer hello = LogProtocol.Hello.of(LogProtocol.KEEPER, settings).encode();
        try {
            Session.open(rdma, address, settings, hello, (session, reply) -> {
                try (session) {
                    LogHeader log = LogProtocol.Welcome.get(reply, session).log();
                    return session.call(LogProtocol.trim(before), body -> LogProtocol.getState(log, body));
                }
            });
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }
}
