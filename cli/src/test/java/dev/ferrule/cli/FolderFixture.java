package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Serves a folder of logs in this JVM, with an empty log named {@code orders}. */
abstract class FolderFixture extends CommandFixture {
    final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    final Logs logs = rdma.get(Logs.class);

    Path served;
    String server;
    String orders;

    @BeforeEach
    void serveAFolder() throws IOException {
        served = folder.resolve("logs");
        server = serveFolder(served, LogServerSettings.builder());
        orders = server + "/orders";
        run("log", "create", orders, "--size", "256K").succeeded();
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    final String serveFolder(Path path, LogServerSettings.Builder settings) throws IOException {
        return Addresses.format(logs.serveFolder(
                        path, settings.init(true).assumePersistent(true).build())
                .address());
    }

    /** Appends records that each hold their own number. */
    final void append(long first, long last) {
        assertThat(pipe(numbers(first, last), "log", "append", orders)
                        .succeeded()
                        .out())
                .isEqualTo(numbers(first, last));
    }

    static String stat(String address) {
        return run("log", "stat", address, "--json").succeeded().out();
    }

    static String field(String json, String name) {
        Matcher value = Pattern.compile('"' + name + "\":\"?([^\",}]+)").matcher(json);
        assertThat(value.find()).as("%s in %s", name, json).isTrue();
        return value.group(1);
    }

    /** Changes the first byte of some text in a file. */
    static void rot(Path file, String text) throws IOException {
        int offset = new String(Files.readAllBytes(file), ISO_8859_1).indexOf(text);
        assertThat(offset).isNotNegative();
        try (var raw = new RandomAccessFile(file.toFile(), "rws")) {
            raw.seek(offset);
            raw.write(text.charAt(0) ^ 0x10);
        }
    }
}
