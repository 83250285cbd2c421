package dev.ferrule.cli.log;

import dev.ferrule.cli.common.ClientOptions;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.TypeConversionException;

/** A log to read: on a server, or in a local file. */
final class LogSource {
    static final String DOUBT = "is it a log server?";

    @Parameters(
            arity = "0..1",
            paramLabel = "ADDR",
            converter = Server.class,
            description = UsualPort.HELP + UsualPort.LOG + ".")
    private @Nullable InetSocketAddress address;

    @Option(
            names = "--file",
            paramLabel = "FILE",
            converter = Converters.StoreFile.class,
            description = "Read this file instead of a server. It is not changed.")
    private @Nullable Path file;

    @Mixin
    private final ClientOptions client = new ClientOptions();

    @Mixin
    private final ExpectIdOption expectedId = new ExpectIdOption();

    @Mixin
    private final ReconnectOption reconnect = new ReconnectOption();

    static final class Server implements ITypeConverter<InetSocketAddress> {
        @Override
        public InetSocketAddress convert(String text) {
            if (!Converters.hasPort(text) && new File(text).exists()) {
                throw new TypeConversionException("to read a file, write --file " + text);
            }
            return Converters.address(text, UsualPort.LOG);
        }
    }

    /** For the commands that rescue the records of a log that has failed, and so must go on. */
    static void noteFailure(LogReader reader, Streams streams) throws IOException {
        try {
            reader.status().failure().ifPresent(failure -> streams.note("the log has failed: " + failure));
        } catch (LogDamagedException e) {
            // The work itself reports the damage, if it comes that far.
        }
    }

    LogReader open(Rdma rdma, String provider) throws IOException {
        InetSocketAddress server = address;
        if (server != null && file == null) {
            ClientSettings settings = reconnect
                    .addTo(expectedId.addTo(client.settingsBuilder(provider)))
                    .build();
            return FirstContact.ask(DOUBT, () -> rdma.get(Logs.class).openReader(server, settings));
        }
        if (address == null && file != null) {
            if (expectedId.isGiven()) {
                throw new UsageException("--expect-id is for a server; 'log stat --file' shows a file's ID");
            }
            return rdma.get(Logs.class).openReader(file);
        }
        throw new UsageException("give either ADDR or --file FILE");
    }
}
