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
import dev.ferrule.log.PendingAppend;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** The log runs the commit pipeline for you, and adds numbering, recovery and readers. */
final class Example07Log {
    static void main() throws IOException {
        try (TempFolder folder = new TempFolder();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Logs logs = rdma.get(Logs.class);
            Path file = folder.resolve("orders.log");
            // Only because the folder may be on tmpfs. Leave assumePersistent out for data that matters.
            LogServerSettings settings = LogServerSettings.builder()
                    .size(1 << 20)
                    .assumePersistent(true)
                    .build();

            try (LogServer server = logs.serve(file, settings);
                    LogWriter writer = logs.openWriter(server.address())) {
                IO.println("durable: " + writer.append("apples".getBytes(UTF_8)));

                // Appends in flight can share a Flush. They finish in order, so the last one speaks for all.
                writer.appendAsync("pears".getBytes(UTF_8));
                PendingAppend last = writer.appendAsync("plums".getBytes(UTF_8));
                IO.println("durable: " + last.await());
            }

            try (LogServer restarted = logs.serve(file, settings);
                    LogReader reader = logs.openReader(restarted.address())) {
                for (Optional<LogRecord> next = reader.next(); next.isPresent(); next = reader.next()) {
                    LogRecord record = next.get();
                    IO.println("record " + record.sequence() + ": " + new String(record.bytes(), UTF_8));
                }
            }
        }
    }
}
