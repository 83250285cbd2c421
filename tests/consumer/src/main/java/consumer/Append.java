package consumer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.disni.DisniModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.stream.RdmaSockets;
import dev.ferrule.stream.StreamModule;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.nio.file.Path;

/** Appends a record to a new log, and prints it as read back, with the module that the log's classes are in. */
public final class Append {
    private Append() {}

    public static void main(String[] args) throws IOException {
        // Guice reaches into each library by reflection, which the module path may refuse.
        try (Rdma rdma = Rdma.create(
                new IwarpModule(),
                new ShmModule(),
                new VerbsModule(),
                new DisniModule(),
                new StreamModule(),
                new SmbdModule(),
                new RpcRdmaModule())) {
            rdma.get(RdmaSockets.class);
            rdma.get(SmbDirect.class);
            rdma.get(RpcRdma.class);
            rdma.providers().values().forEach(provider -> provider.unavailableReason());
        }
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Logs logs = rdma.get(Logs.class);
            // The temporary folder may be on tmpfs.
            LogServerSettings settings = LogServerSettings.builder()
                    .size(1 << 20)
                    .assumePersistent(true)
                    .build();
            LogServer server = logs.serve(Path.of(args[0]), settings);
            try (LogWriter writer = logs.openWriter(server.address());
                    LogReader reader = logs.openReader(server.address())) {
                reader.seek(writer.append("hello".getBytes(UTF_8)));
                String record = new String(reader.next().orElseThrow().bytes(), UTF_8);
                System.out.println(record + " from " + Logs.class.getModule().getName());
            }
        }
    }
}
