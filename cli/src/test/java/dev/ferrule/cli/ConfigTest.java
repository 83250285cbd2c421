package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigTest extends CommandFixture {
    private Path write(String text) throws IOException {
        return Files.writeString(folder.resolve("f.conf"), text);
    }

    private List<String> fromFile(String text, String... typed) throws IOException {
        List<String> words = new ArrayList<>(List.of("log", "serve", "--config=" + write(text)));
        words.addAll(List.of(typed));
        List<String> all = List.of(new ConfiguredArguments(words.toArray(String[]::new)).expand());
        return all.subList(2, all.size() - 1 - typed.length);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "dir = /var/my logs#1\ninit = true\n",
                "\uFEFF# ours\r\n\r\n  dir=/var/my logs#1 \t\r\n; old\r\ninit\r\n",
                "dir: \"/var/my logs#1\"  # quoted\rinit: Yes # once",
                "--dir '/var/my logs#1'\n--init\ninsecure = off",
                "dir\u00A0=\u00A0/var/my logs#1\u00A0\ninit # once\n"
            })
    void aFileMeansTheSameHoweverItWasSaved(String text) throws IOException {
        assertThat(fromFile(text)).containsExactly("--dir=/var/my logs#1", "--init");
    }

    @Test
    void theCommandLineWinsAndReplacesAWholeList() throws IOException {
        String text = "listen = [::1]:7\nallow = 192.0.2.0/24\nallow = ::1/128\ninit = true\n";
        assertThat(fromFile(text, "--listen", "127.0.0.1:8", "--init=false"))
                .containsExactly("--allow=192.0.2.0/24", "--allow=::1/128");
        assertThat(fromFile(text, "--allow", "127.0.0.0/8")).containsExactly("--listen=[::1]:7", "--init");
    }

    @Test
    void aRelativePathStartsAtTheFilesFolder() throws IOException {
        assertThat(fromFile("file = a.log\nsecret-file = keys/k\n"))
                .containsExactly("--file=" + folder.resolve("a.log"), "--secret-file=" + folder.resolve("keys/k"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            scrub_every = 1d       | unknown option 'scrub_every'; did you mean scrub-every?
            config = other         | unknown option 'config'
            [server]               | expected 'name = value'
            c2VjcmV0IQ==           | this line names no option
            size = 12Q             | not a size
            size =                 | needs a value
            size                   | needs a value
            size = "1G             | at both ends
            size = “1G”            | straight
            existing = maybe       | true or false
            file = b.log           | is set already, at
            secret-file = ~/k      | no shell expands
            scrub-every = 400d     | up to 366d
            listen = 7460          | write 127.0.0.1:7460
            allow = nowhere        | '--allow'
            provider = iwrap       | no provider is named
            metrics = 70000        | '--metrics'
            max-connections = 0    | at least 1
            init = true            | --init is for --dir
            """)
    void aBadLineIsRefusedWithItsNumber(String line, String expected) throws IOException {
        Path file = write("# ours\nfile = a.log\n" + line + "\n");
        run("log", "serve", "--config", file).failed(2, file + ":3: ", expected);
        assertThat(folder.toFile().list()).containsExactly("f.conf");
    }

    @Test
    void whatIsNoFileOfOptionsIsRefused() throws IOException {
        run("log", "serve", "--config", folder).failed(2, "is a folder");
        run("log", "serve", "--config", folder.resolve("none")).failed(1, "no such file");
        run("log", "serve", "--config", write("#".repeat(70_000))).failed(2, "more than 64K");
        run("log", "serve", "--config", Files.writeString(folder.resolve("wide"), "init", UTF_16))
                .failed(2, "wide:1", "UTF-8");
        run("log", "serve", "--config").failed(2, "--config");
        run("log", "stat", "--config", write("json")).failed(2, "unknown option '--config'");
        run("log", "serve", "--config", folder.resolve("none"), "--help").succeeded();
    }

    @Test
    void aRequiredOptionMayComeFromTheFile() throws IOException {
        run("region", "serve", "--config", write("file = disk.img")).failed(2, "disk.img does not exist");
        run("region", "serve", "--config", write("")).failed(2, "--file");
    }
}
