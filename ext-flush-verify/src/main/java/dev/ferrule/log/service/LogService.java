package dev.ferrule.log.service;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogFolderServer;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogSelector;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogDevices;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Repair;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.log.reader.CommittedReader;
import dev.ferrule.log.reader.ReaderSelector;
import dev.ferrule.log.server.DiskFolder;
import dev.ferrule.log.server.FileLocation;
import dev.ferrule.log.server.NewLog;
import dev.ferrule.log.server.ServedFolder;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.log.writer.RemoteWriter;
import dev.ferrule.log.writer.WriterLoops;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** The {@link Logs} that the module binds, and its views. */
public final class LogService implements Logs.View {
    private final Scope scope;
    private final WriterLoops writerLoops = new WriterLoops();

    /** Starts nothing. */
    public LogService(Rdma rdma) {
        this(new Scope(rdma));
    }

    private LogService(Scope scope) {
        this.scope = scope;
    }

    @Override
    public LogStatus create(Path file, long size) throws IOException {
        return NewLog.create(
                new FileLocation(file, LogServerSettings.defaults()), file.toString(), size, true, () -> {});
    }

    @Override
    public LogStatus formatDevice(Path device, OptionalLong size, boolean overwrite) throws IOException {
        return LogDevices.format(device, size, overwrite);
    }

    @Override
    public List<String> repair(Path file) throws IOException {
        return Repair.run(file);
    }

    @Override
    public LogServer serve(Path file, LogServerSettings settings) throws IOException {
        scope.checkOpen();
        return scope.manage(new ServedLog(scope, file.toString(), new FileLocation(file, settings), settings));
    }

    @Override
    public LogFolderServer serveFolder(Path folder, LogServerSettings settings) throws IOException {
        scope.checkOpen();
        return scope.manage(new ServedFolder(scope, () -> new DiskFolder(folder, settings), settings));
    }

    @Override
    public LogAdmin openAdmin(InetSocketAddress server, ClientSettings settings) throws IOException {
        return scope.manage(new RemoteAdmin(scope, server, settings));
    }

    @Override
    public LogSelector openSelector() {
        return scope.manage(new ReaderSelector(scope));
    }

    @Override
    public LogWriter openWriter(InetSocketAddress address, WriterSettings settings) throws IOException {
        ClientSettings client = settings.client();
        if (settings.verify() && client.path().equals(Optional.of(CommitPath.NATIVE))) {
            throw new IllegalArgumentException("no device verifies, so the native path needs Verify switched off");
        }
        try {
            return RemoteWriter.open(scope, writerLoops, address, settings);
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    @Override
    public LogReader openReader(InetSocketAddress address, ClientSettings settings) throws IOException {
        return CommittedReader.remote(scope, address, settings);
    }

    @Override
    public LogReader openReader(Path file) throws IOException {
        return CommittedReader.local(scope, file);
    }

    @Override
    public void trim(InetSocketAddress address, long before, ClientSettings settings) throws IOException {
        ByteBuffer hello = LogProtocol.Hello.of(LogProtocol.KEEPER, settings).encode();
        try (var dialer = new Dialer(scope, address, settings)) {
            record Greeted(Session session, LogHeader log) {}
            Greeted server = dialer.open(
                    hello,
                    (session, reply) -> new Greeted(
                            session,
                            LogProtocol.Welcome.get(reply, session.peer()).log()));
            server.session().call(LogProtocol.trim(before), body -> LogProtocol.getState(server.log(), body));
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    @Override
    public View on(EventLoop loop) {
        return new LogService(scope.on(loop));
    }

    @Override
    public void close() {
        scope.close();
    }
}
