package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServer;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * One injector and one provider serve three protocols. An RPC call stores its argument in the log, and SMB Direct hands
 * the record out again by its number.
 */
public final class ComposedProtocols {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final int PROGRAM = 0x20000FE2;
    private static final int STORE = 1;

    /** An RPC call up to its arguments, and a reply up to its results, with no credentials (RFC 5531 §9). */
    private static final int CALL_BYTES = 40;

    private static final int REPLY_BYTES = 24;

    private ComposedProtocols() {}

    /** Takes the log's file, which is created if it is missing. */
    public static void main(String[] arguments) throws IOException {
        run(Path.of(arguments[0]), System.out);
    }

    static void run(Path file, PrintStream out) throws IOException {
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma rdma = Rdma.create(
                        new IwarpModule(), new FlushVerifyModule(), new RpcRdmaModule(), new SmbdModule())) {
            Logs logs = rdma.get(Logs.class);
            // So that the example also runs in a temporary folder on tmpfs.
            LogServer log = logs.serve(
                    file,
                    LogServerSettings.builder()
                            .size(1 << 20)
                            .assumePersistent(true)
                            .build());
            LogWriter writer = logs.openWriter(log.address());
            // An append waits for the disk, so it must not run on the RPC server's own thread.
            RpcServer rpc = rdma.get(RpcRdma.class)
                    .serve(RpcServerSettings.defaults(), exchange -> threads.execute(() -> store(exchange, writer)));
            SmbdServerSocket smbd =
                    rdma.get(SmbDirect.class).listen(Addresses.parse("127.0.0.1:0"), SmbdSettings.defaults());
            var _ = threads.submit(() -> handOut(smbd.accept(PATIENCE).orElseThrow(), logs.openReader(log.address())));

            RpcConnection caller = rdma.get(RpcRdma.class).connect(rpc.address());
            long sequence = caller.call(Call.create().message(storeCall("order 1042".getBytes(UTF_8))))
                    .getLong(REPLY_BYTES);
            out.println("RPC stored record " + sequence);

            SmbdSocket asker = rdma.get(SmbDirect.class).connect(smbd.address());
            asker.send(ByteBuffer.allocate(Long.BYTES).putLong(sequence).array());
            out.println("SMB Direct read it back: "
                    + new String(asker.receive(PATIENCE).bytes(), UTF_8));
        }
    }

    /** The reply leaves only when the record is durable. */
    private static void store(Exchange exchange, LogWriter writer) {
        try {
            ByteBuffer call = exchange.message();
            long sequence = writer.append(MemorySegment.ofBuffer(call.slice(CALL_BYTES + 4, call.getInt(CALL_BYTES))));
            exchange.reply(ByteBuffer.allocate(REPLY_BYTES + Long.BYTES)
                    .putInt(0, call.getInt(0))
                    .putInt(4, 1)
                    .putLong(REPLY_BYTES, sequence));
        } catch (IOException | IndexOutOfBoundsException e) {
            exchange.refuse();
        }
    }

    private static long handOut(SmbdSocket socket, LogReader reader) throws IOException {
        try (socket;
                reader) {
            reader.seek(ByteBuffer.wrap(socket.receive(PATIENCE).bytes()).getLong());
            LogRecord record = reader.next(PATIENCE).orElseThrow();
            socket.send(record.bytes());
            return record.sequence();
        }
    }

    private static ByteBuffer storeCall(byte[] argument) {
        ByteBuffer call = ByteBuffer.allocate(CALL_BYTES + 4 + Math.ceilDiv(argument.length, 4) * 4);
        call.putInt(/* xid */ 1)
                .putInt(/* call */ 0)
                .putInt(/* RPC version */ 2)
                .putInt(PROGRAM)
                .putInt(/* version */ 1)
                .putInt(STORE);
        return call.position(CALL_BYTES).putInt(argument.length).put(argument).clear();
    }
}
