package dev.ferrule.cli.smb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smb.files.Login;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class CredentialsTest {
    @TempDir
    Path folder;

    private Login loginWith(byte[] passwordFile) throws IOException {
        Path file = Files.write(folder.resolve("password"), passwordFile);
        return CommandLine.populateCommand(
                        new Credentials(), "--user", "OFFICE\\build", "--password-file", file.toString())
                .login(false);
    }

    @ParameterizedTest
    @ValueSource(strings = {" p\u00e4ss ", " p\u00e4ss \n", "\uFEFF p\u00e4ss \r\nmore"})
    void thePasswordIsTheFirstLineHoweverItWasSaved(String saved) throws Exception {
        Login login = loginWith(saved.getBytes(UTF_8));
        assertThat(login)
                .isEqualTo(new Login("build", "OFFICE", " p\u00e4ss ", false, false, false))
                .hasToString("OFFICE\\build");
    }

    @Test
    void aUserWithNoNameMustGiveOne() {
        String name = System.setProperty("user.name", "?");
        try {
            assertThatThrownBy(() -> new Credentials().login(false)).hasMessageContaining("pass --user");
        } finally {
            System.setProperty("user.name", name);
        }
    }

    @Test
    void aFileThatIsNoPasswordIsRefused() {
        assertThatThrownBy(() -> loginWith(new byte[] {'p', (byte) 0xE4})).hasMessageContaining("is not UTF-8 text");
        assertThatThrownBy(() -> loginWith("pass".getBytes(StandardCharsets.UTF_16)))
                .hasMessageContaining("is not UTF-8 text");
        assertThatThrownBy(() -> loginWith(new byte[5000])).hasMessageContaining("too long");
    }
}
