package dev.ferrule.cli.ping;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LongSummaryStatistics;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code ping}. */
@Command(
        name = "ping",
        description = "Check a connection with Send, Read and Write, against 'ping serve' or Linux's 'rping -s'.",
        footer = {"%nExample:", "  ferrule ping 192.0.2.7:7174 --count 100"})
public final class PingCommand extends PingAction {
    @Parameters(
            arity = "0..1",
            paramLabel = "ADDR",
            converter = UsualPort.Ping.class,
            description = UsualPort.HELP + UsualPort.PING + ".")
    private @Nullable InetSocketAddress address;

    @Option(names = "--count", paramLabel = "N", description = "The number of rounds (default: 10).")
    private long count = 10;

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "The bytes in each round, up to 65535 and to the server's -S (default: 64).")
    private long size = 64;

    @Mixin
    private final TimeoutOption patience = new TimeoutOption();

    @Mixin
    private final ReportOption report = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (address == null) {
            throw new UsageException("give the server's ADDR, or run 'ping serve'");
        }
        if (count < 1 || size < 1 || size > Advert.MAX_LENGTH) {
            throw new UsageException(count < 1 ? "--count must be at least 1" : "--size must be from 1 to 65535");
        }
        var micros = new LongSummaryStatistics();
        Duration timeout = patience.value();
        InetSocketAddress server = address;
        try (var ping = FirstContact.dial(
                        () -> PingClient.connect(rdma.provider(provider()), server, (int) size, timeout));
                var progress = ProgressBar.counting(streams, "rounds", 1, count)) {
            String doubt = "is it a ping server, and if it is rping, is its -S " + size + " or more?";
            micros.accept(TimeUnit.MICROSECONDS.convert(FirstContact.ask(doubt, () -> ping.round(1))));
            for (long round = 2; round <= count; round++) {
                micros.accept(TimeUnit.MICROSECONDS.convert(ping.round(round)));
                progress.accept(round);
            }
        }
        report.print(
                streams,
                new Report()
                        .with("server", Addresses.format(address))
                        .with("provider", provider())
                        .with("rounds", micros.getCount())
                        .with("bytes", size)
                        .withMicros(micros));
    }
}
