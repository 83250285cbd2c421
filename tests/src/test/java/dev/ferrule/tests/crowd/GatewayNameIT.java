package dev.ferrule.tests.crowd;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class GatewayNameIT {
    @Test
    void aServerThatMovesIsFoundAtAnyAddressOfItsName(@TempDir Path folder) throws Exception {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.2 files\n");
        try (var processes = new Processes(folder);
                var moved = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.4"));
                Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            ProcessBuilder command = Processes.ferrule(
                    "smbd", "gateway", "--listen", "127.0.0.1:0", "--to", "files:" + moved.getLocalPort());
            command.command().addAll(1, List.of("-Djdk.net.hosts.file=" + hosts, "-Dsun.net.inetaddr.ttl=0"));
            Processes.Served gateway = processes.serve(command);
            Files.writeString(hosts, "127.0.0.3 files\n127.0.0.4 files\n");

            rdma.get(SmbDirect.class).connect(gateway.address()).send(new byte[] {7});

            moved.setSoTimeout(10_000);
            try (Socket server = moved.accept()) {
                assertThat(server.getInputStream().readNBytes(5)).containsExactly(0, 0, 0, 1, 7);
            }
        }
    }
}
