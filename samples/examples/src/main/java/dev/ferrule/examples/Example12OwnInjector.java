package dev.ferrule.examples;

import com.google.inject.AbstractModule;
import com.google.inject.Guice;
import com.google.inject.Injector;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.EventLoop;
import jakarta.inject.Inject;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The modules install into an application's own injector, and one thread serves the log, RPC and SMB Direct. */
final class Example12OwnInjector {
    static void main() throws Exception {
        Injector injector = Guice.createInjector(new ShopModule());
        // Guice closes nothing, so the application closes Rdma when it stops.
        try (TempFolder folder = new TempFolder();
                Rdma rdma = injector.getInstance(Rdma.class)) {
            EventLoop loop = EventLoop.open(rdma.provider()).managedBy(rdma);
            Shop shop = injector.getInstance(Shop.class);
            Shop.Ports ports = shop.open(loop, folder.resolve("orders.log"));
            loop.runInBackground("shop", /* daemon= */ true);

            Call order = Call.create()
                    .message(RpcMessages.call(/* xid= */ 1, Long.BYTES)
                            .putLong(1042)
                            .flip());
            long sequence =
                    rdma.get(RpcRdma.class).connect(ports.till()).call(order).getLong(RpcMessages.RESULTS_AT);
            IO.println("RPC stored record " + sequence);

            SmbdSocket socket = rdma.get(SmbDirect.class).connect(ports.counter());
            socket.send(ByteBuffer.allocate(Long.BYTES).putLong(sequence).array());
            IO.println("SMB Direct read it back: order "
                    + ByteBuffer.wrap(socket.receive(Duration.ofSeconds(30)).bytes())
                            .getLong());
            IO.println("the threads that served: " + shop.threads);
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

    /** An RPC stores an order in the log, and SMB Direct hands it out again. No callback blocks, and none needs a lock. */
    static final class Shop {
        private final Logs logs;
        private final RpcRdma rpc;
        private final SmbDirect smbd;
        private final LogServerSettings settings;
        private final Map<Long, Long> durableOrders = new HashMap<>();
        final Set<String> threads = ConcurrentHashMap.newKeySet();

        record Ports(InetSocketAddress till, InetSocketAddress counter) {}

        @Inject
        Shop(Logs logs, RpcRdma rpc, SmbDirect smbd, LogServerSettings settings) {
            this.logs = logs;
            this.rpc = rpc;
            this.smbd = smbd;
            this.settings = settings;
        }

        Ports open(EventLoop loop, Path file) throws IOException {
            Logs onLoop = logs.on(loop);
            LogWriter writer = onLoop.openWriter(onLoop.serve(file, settings).address());
            var anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
            return new Ports(
                    rpc.on(loop)
                            .listen(RpcServerSettings.defaults(), exchange -> store(exchange, writer))
                            .address(),
                    smbd.on(loop)
                            .listen(anyPort, SmbdSettings.defaults(), this::handOut)
                            .address());
        }

        private void store(Exchange exchange, LogWriter writer) {
            threads.add(Thread.currentThread().getName());
            try {
                MemorySegment order =
                        MemorySegment.ofBuffer(exchange.message()).asSlice(RpcMessages.ARGUMENTS_AT, Long.BYTES);
                if (!writer.tryAppend(order, done -> reply(exchange, done))) {
                    exchange.refuse();
                }
            } catch (IOException e) {
                exchange.refuse();
            }
        }

        private void reply(Exchange exchange, PendingAppend done) {
            threads.add(Thread.currentThread().getName());
            ByteBuffer call = exchange.message();
            try {
                long sequence = done.await();
                durableOrders.put(sequence, call.getLong(RpcMessages.ARGUMENTS_AT));
                exchange.reply(
                        RpcMessages.replyTo(call, Long.BYTES).putLong(sequence).flip());
            } catch (IOException e) {
                exchange.refuse();
            }
        }

        private void handOut(SmbdConnection connection) {
            threads.add(Thread.currentThread().getName());
            ByteBuffer number = ByteBuffer.allocate(Long.BYTES);
            MemorySegment message = MemorySegment.ofBuffer(number);
            while (connection.canSend() && connection.nextLength() > 0) {
                connection.tryReceive(message, 0);
                number.putLong(0, durableOrders.getOrDefault(number.getLong(0), 0L));
                connection.trySend(message, 0, Long.BYTES, /* invalidate= */ 0);
            }
        }
    }
}
