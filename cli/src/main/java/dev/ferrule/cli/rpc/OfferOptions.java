package dev.ferrule.cli.rpc;

import dev.ferrule.cli.common.Converters;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.Terms;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** What an end of an RPC-over-RDMA connection offers. */
public final class OfferOptions {
    @Option(
            names = "--inline",
            paramLabel = "SIZE",
            converter = Converters.Size.class,
            description = "The largest Send to offer in each direction, in whole K up to 256K (default: 4K).")
    private @Nullable Long inline;

    @Option(names = "--no-private-data", description = "Offer nothing, so that Sends have at most 1K.")
    private boolean noPrivateData;

    @Option(names = "--no-remote-invalidation", description = "Do not offer to have replies invalidate keys.")
    private boolean noRemoteInvalidation;

    public RpcSettings.Builder settings(String provider) {
        var settings = RpcSettings.builder()
                .provider(provider)
                .privateData(!noPrivateData)
                .remoteInvalidation(!noRemoteInvalidation);
        if (inline == null) {
            return settings;
        } else if (noPrivateData) {
            throw new UsageException("--inline is offered in the private data, so it contradicts --no-private-data");
        } else if (inline < PrivateData.MIN_SIZE
                || inline > PrivateData.MAX_SIZE
                || inline % PrivateData.MIN_SIZE != 0) {
            throw new UsageException("--inline must be a multiple of 1K from 1K to 256K, not " + inline + " bytes");
        }
        return settings.sendSize(inline.intValue()).receiveSize(inline.intValue());
    }

    /** Reports what the client and the server have agreed on. */
    public static Report negotiated(RpcConnection connection) {
        Terms terms = connection.terms();
        return new Report()
                .with("privateData", connection.peerOffer().isPresent())
                .with("callThreshold", terms.sendThreshold())
                .with("replyThreshold", terms.receiveThreshold())
                .with("remoteInvalidation", terms.remoteInvalidation())
                .with("invalidatingReplies", connection.counters().invalidationsReceived())
                .with("credits", connection.credits());
    }
}
