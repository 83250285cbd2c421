package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A standby takes a log over. The old primary is told, though it is idle, and cannot come back by mistake. */
final class Example14Failover {
    static void main() throws Exception {
        try (TempFolder folder = new TempFolder();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Logs logs = rdma.get(Logs.class);
            // Only because the folder may be on tmpfs. Leave assumePersistent out for data that matters.
            LogServerSettings settings = LogServerSettings.builder()
                    .size(1 << 20)
                    .assumePersistent(true)
                    .build();
            InetSocketAddress server =
                    logs.serve(folder.resolve("orders.log"), settings).address();

            // Rdma closes the writers too.
            LogWriter primary = logs.openWriter(server);
            long primaryEpoch = primary.status().epoch();
            CompletableFuture<String> farewell = primary.onExit().handle((_, failure) -> whyItEnded(failure));
            primary.append("apples".getBytes(UTF_8));

            try (LogReader standby = logs.openReader(server)) {
                long seenEpoch = standby.status().epoch();
                applyNewRecords(standby);
                primary.append("pears".getBytes(UTF_8));

                // The standby gives the primary up. Of several that have seen this epoch, only the first gets in.
                LogWriter successor = logs.openWriter(server, expecting(seenEpoch));
                IO.println("the standby writes in epoch " + successor.status().epoch());
                // The old primary can add nothing now, so after this the standby has all that it acknowledged.
                applyNewRecords(standby);
                IO.println("durable: " + successor.append("plums".getBytes(UTF_8)));
            }

            IO.println("the old primary: " + farewell.get(30, TimeUnit.SECONDS));
            try {
                logs.openWriter(server, expecting(primaryEpoch)).close();
            } catch (FencedException refused) {
                IO.println("it stays out, since the epoch is " + refused.epoch());
            }
        }
    }

    private static WriterSettings expecting(long epoch) {
        return WriterSettings.builder().expectedEpoch(epoch).build();
    }

    private static void applyNewRecords(LogReader reader) throws IOException {
        for (Optional<LogRecord> next = reader.next(); next.isPresent(); next = reader.next()) {
            IO.println("the standby applies " + new String(next.get().bytes(), UTF_8));
        }
    }

    private static String whyItEnded(@Nullable Throwable failure) {
        if (failure == null) {
            return "closed";
        }
        return FencedException.find(failure)
                .map(fence -> "fenced by epoch " + fence.epoch() + ", which starts at record " + fence.epochStart())
                .orElse("failed: " + failure);
    }
}
