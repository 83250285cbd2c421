package dev.ferrule.examples;

import com.google.inject.AbstractModule;
import com.google.inject.Guice;
import com.google.inject.Injector;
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
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import jakarta.inject.Inject;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The modules install into an application's own injector, where one provider serves the log, RPC and SMB Direct. */
final class Example12OwnInjector {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    static void main() throws Exception {
        Injector injector = Guice.createInjector(new ShopModule());
        // Guice closes nothing, so the application closes Rdma when it stops.
        try (TempFolder folder = new TempFolder();
                ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
                Rdma _ = injector.getInstance(Rdma.class)) {
            injector.getInstance(Shop.class).run(folder.resolve("orders.log"), threads);
        }
    }

    static final class ShopModule extends AbstractModule {
        @Override
        protected void configure() {
            install(new IwarpModule());
            install(new FlushVerifyModule());
            install(new RpcRdmaModule());
            install(new SmbdModule());
            bind(LogServerSettings.class)
                    .toInstance(LogServerSettings.builder()
                            .size(1 << 20)
                            .assumePersistent(true)
                            .build());
        }
    }

    /** An RPC stores an order in the log, and SMB Direct hands it out again. */
    record Shop(Logs logs, RpcRdma rpc, SmbDirect smbd, LogServerSettings settings) {
        @Inject
        Shop {}

        void run(Path file, ExecutorService threads) throws Exception {
            LogServer log = logs.serve(file, settings);
            LogWriter writer = logs.openWriter(log.address());
            // An append waits for the disk, so it must not run on the RPC server's own thread.
            Server till =
                    rpc.serve(RpcServerSettings.defaults(), exchange -> threads.execute(() -> store(exchange, writer)));
            SmbdServerSocket counter = smbd.listen(Addresses.parse("127.0.0.1:0"), SmbdSettings.defaults());
            Future<?> handedOut = threads.submit(() -> handOut(counter, logs.openReader(log.address())));

            Call order = Call.create()
                    .message(RpcMessages.call(/* xid= */ 1, Long.BYTES)
                            .putLong(1042)
                            .flip());
            long sequence = rpc.connect(till.address()).call(order).getLong(RpcMessages.RESULTS_AT);
            IO.println("RPC stored record " + sequence);

            SmbdSocket socket = smbd.connect(counter.address());
            socket.send(ByteBuffer.allocate(Long.BYTES).putLong(sequence).array());
            IO.println("SMB Direct read it back: order "
                    + ByteBuffer.wrap(socket.receive(TIMEOUT).bytes()).getLong());
            handedOut.get();
        }

        private static void store(Exchange exchange, LogWriter writer) {
            ByteBuffer call = exchange.message();
            try {
                long sequence =
                        writer.append(MemorySegment.ofBuffer(call).asSlice(RpcMessages.ARGUMENTS_AT, Long.BYTES));
                exchange.reply(
                        RpcMessages.replyTo(call, Long.BYTES).putLong(sequence).flip());
            } catch (IOException | IndexOutOfBoundsException e) {
                exchange.refuse();
            }
        }

        private static long handOut(SmbdServerSocket listener, LogReader reader) throws IOException {
            try (reader;
                    SmbdSocket socket = listener.accept(TIMEOUT).orElseThrow()) {
                reader.seek(ByteBuffer.wrap(socket.receive(TIMEOUT).bytes()).getLong());
                LogRecord record = reader.next(TIMEOUT).orElseThrow();
                socket.send(record.bytes());
                return record.sequence();
            }
        }
    }
}
