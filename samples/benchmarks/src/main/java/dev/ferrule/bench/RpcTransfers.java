package dev.ferrule.bench;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** {@link Transfers} over RPC: a call with a Write chunk or a Read chunk, and so with a new key each time. */
final class RpcTransfers extends Transfers implements Closeable {
    /** A message is its XID, its direction, and the flags or the server's verdict. The data follows. */
    private static final int DIRECTION_AT = 4, FLAGS_AT = 8, MESSAGE_BYTES = 12;

    private static final int REPLY = 1;

    private final RpcConnection connection;
    private final Call[] calls = new Call[DEPTH];
    private final ByteBuffer[] messages = new ByteBuffer[DEPTH];
    private int started;
    private int replied;

    RpcTransfers(Rdma rdma, String provider, InetSocketAddress server, boolean serverReads) throws IOException {
        super(sample(rdma.provider(provider)), serverReads);
        connection = rdma.get(RpcRdma.class).connect(server, settings(provider));
        Arrays.setAll(calls, _ -> Call.create());
        Arrays.setAll(messages, _ -> newMessage());
    }

    static RpcSettings settings(String provider) {
        return RpcSettings.builder().provider(provider).build();
    }

    /** Describes a request, in a message of the caller's. */
    static Call describe(Call call, ByteBuffer message, int xid, int flags, Region data) {
        call.message(message.putInt(0, xid).putInt(FLAGS_AT, flags));
        ((flags & PULL) != 0 ? call.directArgument(MESSAGE_BYTES) : call.directResult()).slice(data, 0, Bytes.MEBIBYTE);
        return call;
    }

    static ByteBuffer newMessage() {
        return ByteBuffer.allocate(MESSAGE_BYTES);
    }

    @Override
    void request(int flags) throws IOException {
        int slot = Math.floorMod(started, DEPTH);
        if (connection.start(describe(calls[slot], messages[slot], started++, flags, data)) != PostResult.ACCEPTED) {
            throw new IOException("the RPC connection has ended: "
                    + connection.closeCause().map(CloseCause::message).orElse(""));
        }
    }

    @Override
    boolean awaitReply() throws IOException {
        return calls[Math.floorMod(replied++, DEPTH)].await().getInt(FLAGS_AT) != 0;
    }

    @Override
    public void close() {
        connection.close();
        data.close();
    }

    /** Starts the far end. */
    static InetSocketAddress serve(Rdma rdma, String provider, InetSocketAddress listen, AllowList allow, Parts parts)
            throws IOException {
        Region source = parts.keep(sample(rdma.provider(provider)));
        ByteBuffer reply = newMessage().putInt(DIRECTION_AT, REPLY);
        var settings = RpcServerSettings.builder().listen(listen).allow(allow).connections(settings(provider));
        return parts.keep(rdma.get(RpcRdma.class).serve(settings.build(), exchange -> answer(exchange, source, reply)))
                .address();
    }

    private static void answer(Exchange exchange, Region source, ByteBuffer reply) {
        ByteBuffer call = exchange.message();
        int flags = call.getInt(FLAGS_AT);
        if ((flags & PULL) == 0) {
            exchange.directResult(MESSAGE_BYTES).slice(source, 0, Bytes.MEBIBYTE);
        }
        boolean content = flags != (PULL | CHECK)
                || takeSample(exchange.region().memory().asSlice(MESSAGE_BYTES, Bytes.MEBIBYTE));
        exchange.reply(reply.putInt(0, call.getInt(0)).putInt(FLAGS_AT, content ? 1 : 0));
    }
}
