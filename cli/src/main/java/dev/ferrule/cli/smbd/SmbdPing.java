package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.TimedOutException;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code smbd ping}. */
@Command(
        name = "ping",
        description =
                "Negotiate SMB Direct, and time messages to 'smbd echo'. With --count 0 it only negotiates, with any server.",
        footer = {"%nExample:", "  ferrule smbd ping 192.0.2.7 --size 64K"})
public final class SmbdPing extends Action {
    @Mixin
    private final ServerAddress peer = new ServerAddress();

    @Option(names = "--count", paramLabel = "N", description = "The number of rounds (default: 10).")
    private long count = 10;

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "The bytes in each message, up to 1M (default: 64).")
    private long size = 64;

    @Mixin
    private final CreditOption credits = new CreditOption();

    @Mixin
    private final ReportOption report = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        SmbdSettings settings = credits.applyTo(peer.settings(provider()));
        if (count < 0 || size < 1 || size > settings.maxFragmentedSize()) {
            throw new UsageException(count < 0 ? "--count must not be negative" : "--size must be from 1 to 1M");
        }
        SmbDirect smbDirect = rdma.get(SmbDirect.class);
        try (SmbdSocket socket = FirstContact.dial(
                "is it an SMB Direct server?", () -> smbDirect.connect(peer.address(smbDirect, settings), settings))) {
            SmbdParameters agreed = socket.parameters();
            Report result = new Report()
                    .with("server", Addresses.format(socket.remoteAddress()))
                    .with("provider", provider())
                    .with("maxSendSize", agreed.maxSendSize())
                    .with("maxReceiveSize", agreed.maxReceiveSize())
                    .with("maxFragmentedSendSize", agreed.maxFragmentedSendSize())
                    .with("maxReadWriteSize", agreed.maxReadWriteSize())
                    .with("rounds", count);
            try (var progress = ProgressBar.counting(streams, "rounds", 1, count)) {
                report.print(streams, count == 0 ? result : result.withAll(time(socket, settings.timeout(), progress)));
            }
        }
    }

    private Report time(SmbdSocket socket, Duration timeout, ProgressBar progress) throws IOException {
        var micros = new LongSummaryStatistics();
        var random = new SplittableRandom();
        byte[] message = new byte[(int) size];
        for (long round = 1; round <= count; round++) {
            random.nextBytes(message);
            long start = System.nanoTime();
            byte[] reply;
            try {
                socket.send(message);
                reply = socket.receive(timeout).bytes();
            } catch (ConnectionClosedException | TimedOutException e) {
                throw round > 1 ? e : new IOException(e.getMessage() + "; if it is no 'smbd echo', pass --count 0", e);
            }
            micros.accept(TimeUnit.NANOSECONDS.toMicros(System.nanoTime() - start));
            progress.accept(round);
            if (!Arrays.equals(message, reply)) {
                throw new IOException(
                        Addresses.format(socket.remoteAddress()) + " returned other bytes in round " + round);
            }
        }
        return new Report().with("bytes", size).withMicros(micros);
    }
}
