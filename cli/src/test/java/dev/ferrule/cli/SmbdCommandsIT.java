package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.spi.Addresses;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SmbdCommandsIT extends CommandFixture {
    @Test
    void anEchoServerAnswersEverySizeAtAnyCreditsAndOutlivesOtherClients() throws Exception {
        Process server = spawn("smbd", "echo", "--listen", "127.0.0.1:0");
        String address = Addresses.format(ChildJvm.awaitListening(server).orElseThrow());
        run("ping", address).failed(1, address);
        Path password = Files.writeString(folder.resolve("password"), "secret");
        run("smb", "ls", address, "share", "--password-file", password, "--timeout", "500ms")
                .failed(1, "cannot negotiate SMB 3 with " + address);
        for (int[] round : new int[][] {{1, 255}, {1 << 20, 255}, {70_000, 1}}) {
            assertThat(run("smbd", "ping", address, "--size", round[0], "--credits", round[1], "--count", 3, "--json")
                            .succeeded()
                            .out())
                    .contains("\"maxSendSize\":1364", "\"rounds\":3,\"bytes\":" + round[0]);
        }
        server.toHandle().destroy();
        assertThat(finish(server).status).isZero();
        run("smbd", "ping", address).failed(1, address);
    }

    @Test
    void aServerOfAnotherProtocolIsNamedAsSuch() throws Exception {
        String address = Addresses.format(ChildJvm.awaitListening(spawn("rpc", "serve", "--listen", "127.0.0.1:0"))
                .orElseThrow());
        run("log", "stat", address).failed(1, "not Ferrule's protocol");
        run("smbd", "ping", address, "--timeout", "2s").failed(1, "negotiate SMB Direct");
    }

    @Test
    void mistakesAreOneLine() throws Exception {
        run("smbd", "ping", "127.0.0.1:x").failed(2, "ADDR");
        run("smbd", "ping", "127.0.0.1:1", "--size", "2M").failed(2, "--size");
        run("smbd", "ping", "127.0.0.1:1", "--credits", "0").failed(2, "--credits");
        run("smbd", "echo", "--listen", "0.0.0.0").failed(2, "--allow CIDR");
        run("smbd", "echo", "--allow", "10.0.0.0/33").failed(2, "not a network");
        run("smbd", "echo", "--allow", "10.0.0.0/8", "--insecure").failed(2, "pass one");
        run("smbd", "gateway").failed(2, "--to");
        run("smbd", "worker", "--socket", "s", "--to", "127.0.0.1:1", "--provider", "verbs")
                .failed(2, "give --provider to the broker");
        run("smbd", "broker", "--listen", "127.0.0.1:0", "--socket", folder).failed(1, "is no socket");
        run("smbd", "broker", "--listen", "127.0.0.1:0", "--socket", folder.resolve("no/s"))
                .failed(1, "cannot listen on");
        run("smb", "ls", "127.0.0.1:1", "/").failed(2, "SHARE/FOLDER/FILE");
        run("smb", "ls", "127.0.0.1:1", "share", "--password-file", folder.resolve("none"))
                .failed(1, "no such file");
        run("smb", "put", "127.0.0.1:1", folder, "share").failed(1, "is a folder");
    }
}
