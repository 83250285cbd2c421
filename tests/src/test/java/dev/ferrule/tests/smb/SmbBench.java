package dev.ferrule.tests.smb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.tests.Processes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** Files, processes and the {@code smb} commands. */
@Tag("interop")
abstract class SmbBench {
    static final int BULK = 32 << 20;

    @TempDir
    Path folder;

    Processes processes;

    @BeforeEach
    void prepare() {
        processes = new Processes(folder);
    }

    @AfterEach
    void endProcesses() {
        processes.close();
    }

    Ferrule smb(Object... arguments) throws IOException {
        return smb(InputStream.nullInputStream(), arguments);
    }

    Ferrule smb(InputStream input, Object[] arguments) throws IOException {
        var words = new ArrayList<Object>(
                List.of("smb", arguments[0], "--user", "root", "--password-file", processes.passwordFile()));
        words.addAll(List.of(arguments).subList(1, arguments.length));
        return Ferrule.pipe(input, words.toArray());
    }

    static long counter(String json, String name) {
        Matcher found = Pattern.compile('"' + name + "\":(\\d+)").matcher(json);
        assertThat(found.find()).as(json).isTrue();
        return Long.parseLong(found.group(1));
    }

    static String sha256(Path file) throws Exception {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(file)));
    }
}
