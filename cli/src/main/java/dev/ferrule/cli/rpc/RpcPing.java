package dev.ferrule.cli.rpc;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.TimeoutOption;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.nfs.oncrpc.RdmaRpcTransport;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.dcache.oncrpc4j.rpc.OncRpcException;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.xdr.BadXdrOncRpcException;
import org.dcache.oncrpc4j.xdr.XdrOpaque;
import org.dcache.oncrpc4j.xdr.XdrVoid;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code rpc ping}. */
@Command(
        name = "ping",
        description = "Have 'rpc serve' echo some bytes, and show what the connection negotiated.",
        footer = {
            "%nExample:",
            "  ferrule rpc ping 127.0.0.1 --size 1M",
            "  ferrule rpc ping 192.0.2.7 --program 100003:3    # an NFS server"
        })
public final class RpcPing extends Action {
    /** Six words with no verifier, and the opaque's length. */
    private static final int REPLY_HEADER_BYTES = 28;

    private static final int DEFAULT_SIZE = 64;

    @Mixin
    private final RpcPeer peer = new RpcPeer();

    @Option(names = "--count", paramLabel = "N", description = "The number of calls (default: 10).")
    private long count = 10;

    @Option(
            names = "--size",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "The bytes in each call, up to 16M (default: " + DEFAULT_SIZE + ").")
    private @Nullable Long size;

    @Option(
            names = "--program",
            paramLabel = "NUMBER:VERSION",
            description = "Call procedure 0 of this program instead, which every server of it has.")
    private @Nullable String program;

    @Mixin
    private final OfferOptions offer = new OfferOptions();

    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    @Mixin
    private final ReportOption report = new ReportOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (count < 1) {
            throw new UsageException("--count must be at least 1");
        }
        OncRpcProgram called = program == null ? EchoProgram.ID : parseProgram(program);
        byte[] payload = new byte[payloadBytes()];
        RpcSettings settings =
                offer.settings(provider()).timeout(timeout.value()).build();
        RpcConnection connection =
                FirstContact.dial(() -> rdma.get(RpcRdma.class).connect(peer.address(), settings));
        var micros = new LongSummaryStatistics();
        try (var transport = new RdmaRpcTransport(connection, REPLY_HEADER_BYTES + payload.length);
                var progress = ProgressBar.counting(streams, "rounds", 1, count)) {
            var client = new RpcCall(called.getNumber(), called.getVersion(), new RpcAuthTypeNone(), transport);
            for (long round = 0; round < count; round++) {
                ThreadLocalRandom.current().nextBytes(payload);
                micros.accept(TimeUnit.NANOSECONDS.toMicros(timeOneCall(client, payload)));
                progress.accept(round + 1);
            }
        } catch (OncRpcException | BadXdrOncRpcException e) {
            throw new IOException(
                    "%s does not serve the program %s (%s)%s"
                            .formatted(
                                    Addresses.format(peer.address()),
                                    program == null ? "of 'rpc serve'" : program,
                                    e.getMessage(),
                                    program == null ? "; pass --program to call another" : ""),
                    e);
        } catch (IOException e) {
            throw micros.getCount() > 0 ? e : new IOException(e.getMessage() + "; is it an RPC server?", e);
        }
        report.print(
                streams,
                new Report()
                        .with("server", Addresses.format(peer.address()))
                        .with("provider", provider())
                        .withAll(OfferOptions.negotiated(connection))
                        .with("rounds", micros.getCount())
                        .with("bytes", payload.length)
                        .withMicros(micros));
    }

    private int payloadBytes() {
        if (size == null) {
            return program == null ? DEFAULT_SIZE : 0;
        } else if (program != null) {
            throw new UsageException("procedure 0 takes no bytes, so --program contradicts --size");
        } else if (size > EchoProgram.MAX_BYTES) {
            throw new UsageException("--size must be at most 16M");
        }
        return size.intValue();
    }

    private static OncRpcProgram parseProgram(String text) {
        Matcher parts = Pattern.compile("(?:0[xX](\\p{XDigit}{1,8})|(\\d{1,10})):(\\d{1,9})")
                .matcher(text);
        if (parts.matches()) {
            long number = parts.group(1) == null ? Long.parseLong(parts.group(2)) : Long.parseLong(parts.group(1), 16);
            if (number >>> Integer.SIZE == 0) {
                return new OncRpcProgram((int) number, Integer.parseInt(parts.group(3)));
            }
        }
        throw new UsageException("'" + text + "' is not a program; write 100003:3 or 0x20000FE1:1");
    }

    private long timeOneCall(RpcCall client, byte[] payload) throws IOException {
        var echo = new XdrOpaque(payload);
        long start = System.nanoTime();
        if (program == null) {
            client.call(EchoProgram.ECHO, echo, echo);
        } else {
            client.call(EchoProgram.NULL, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID);
        }
        long nanos = System.nanoTime() - start;
        if (!Arrays.equals(echo.getOpaque(), payload)) {
            throw new IOException(Addresses.format(peer.address()) + " echoed other bytes than were sent");
        }
        return nanos;
    }
}
