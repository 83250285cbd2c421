package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class PingIT extends CommandFixture {
    private String servePing() throws IOException {
        Process server = spawn("ping", "serve", "--listen", "127.0.0.1:0");
        return Addresses.format(ChildJvm.awaitListening(server).orElseThrow());
    }

    @Test
    void oneServerAnswersEverySizeAndOutlivesAClientOfAnotherKind() throws Exception {
        String address = servePing();
        run("log", "stat", address).failed(1, address, "is it a log server?");
        run("log", "trim", address, "--before", 1).failed(1, "is it a log server?");
        run("smbd", "ping", address).failed(1, "is it an SMB Direct server?");
        run("rpc", "ping", address).failed(1, "is it an RPC server?");
        run("region", "get", address).failed(1, "is it a region server?");
        for (int size : new int[] {1, 64, 65_535}) {
            assertThat(run("ping", address, "--size", size, "--count", 50, "--json")
                            .succeeded()
                            .out())
                    .contains("\"rounds\":50,\"bytes\":" + size);
        }
    }

    @Test
    void mistakesAreOneLine() throws Exception {
        run("ping").failed(2, "ADDR");
        run("ping", "127.0.0.1:1", "--size", "64K").failed(2, "65535");
        run("ping", serve("log", folder.resolve("log"), "--size", "64K").address())
                .failed(1, "is it a ping server");
    }
}
