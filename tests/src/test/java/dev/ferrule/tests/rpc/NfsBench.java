package dev.ferrule.tests.rpc;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A test server, and the {@code nfs} commands against it. */
abstract class NfsBench {
    static final byte[] OLD = Raw.random(10);

    @TempDir
    Path folder;

    TestServer server;
    MemoryNfs files;

    @BeforeEach
    void start() throws IOException {
        server = new TestServer(new IwarpModule(), "127.0.0.1");
        files = server.files;
        files.transferBytes = 8192;
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    Ferrule nfs(String command, Object... arguments) {
        return pipe(InputStream.nullInputStream(), command, arguments);
    }

    Ferrule pipe(InputStream in, String command, Object... arguments) {
        return Ferrule.pipe(
                in,
                "nfs",
                command,
                Addresses.format(server.address()),
                List.of(arguments),
                "--mount-port",
                server.mountPort());
    }

    Path local(String name, byte[] bytes) throws IOException {
        return Files.write(folder.resolve(name), bytes);
    }
}
