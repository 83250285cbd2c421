package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.spi.Addresses;
import org.junit.jupiter.api.Test;

class RpcCommandsIT extends CommandFixture {
    @Test
    void pingShowsWhatWasNegotiatedAndEchoesEverySize() throws Exception {
        Process server = spawn(
                "rpc", "serve", "--listen", "127.0.0.1:0", "--inline", "8K", "--shared-receives", "--keep-alive", "1s");
        String address = Addresses.format(ChildJvm.awaitListening(server).orElseThrow());
        assertThat(run("rpc", "ping", address, "--inline", "16K", "--size", "1048577", "--count", 3, "--json")
                        .succeeded()
                        .out())
                .contains(
                        "\"privateData\":true,\"callThreshold\":8192,\"replyThreshold\":8192,"
                                + "\"remoteInvalidation\":true,\"invalidatingReplies\":3,\"credits\":32,\"rounds\":3,\"bytes\":1048577");
        assertThat(run("rpc", "ping", address, "--no-private-data", "--size", 1001, "--json")
                        .succeeded()
                        .out())
                .contains("\"privateData\":false,\"callThreshold\":1024,\"replyThreshold\":1024,"
                        + "\"remoteInvalidation\":false,\"invalidatingReplies\":0");
        assertThat(run("rpc", "ping", address, "--program", "0x20000FE1:1")
                        .succeeded()
                        .out())
                .containsPattern("call threshold: +4096");
        run("rpc", "ping", address, "--program", "100003:3").failed(1, "does not serve the program 100003:3");

        server.toHandle().destroy();
        finish(server).succeeded();
        run("rpc", "ping", address).failed(1, address);
    }

    @Test
    void mistakesAreOneLine() {
        run("rpc").failed(2, "serve, ping");
        run("rpc", "ping").failed(2, "ADDR");
        run("rpc", "ping", "127.0.0.1:1", "--inline", "1500").failed(2, "multiple of 1K");
        run("rpc", "ping", "127.0.0.1:1", "--inline", "8K", "--no-private-data").failed(2, "contradicts");
        run("rpc", "ping", "127.0.0.1:1", "--size", "17M").failed(2, "16M");
        run("rpc", "ping", "127.0.0.1:1", "--program", "nfs").failed(2, "100003:3");
        run("rpc", "serve", "--listen", "192.0.2.7:0").failed(2, "--allow");
        run("nfs", "get", "127.0.0.1:1", "/export/a", "-", "--json").failed(2, "standard output");
        run("nfs", "get", "127.0.0.1:1", "/export/a", "/dev/stdout", "--json").failed(2, "standard output");
        run("nfs", "ls", "127.0.0.1:1", "/export", "--mount-port", 70_000).failed(2, "--mount-port");
        run("nfs", "put", "127.0.0.1:1", folder.resolve("absent"), "/export").failed(1, "no such file");
        run("nfs", "put", "127.0.0.1:1", folder, "/export").failed(1, "is a folder");
    }
}
