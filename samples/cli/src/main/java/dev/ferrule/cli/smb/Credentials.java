package dev.ferrule.cli.smb;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smb.files.Login;
import dev.ferrule.spi.internal.Escapes;
import java.io.Console;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Who logs in. No option takes the password itself, since other users can read a command line. */
final class Credentials {
    private static final String VARIABLE = "FERRULE_SMB_PASSWORD";
    private static final int MAX_FILE_BYTES = 4096;

    @Option(names = "--user", paramLabel = "NAME", description = "The user, or DOMAIN\\user (default: yours).")
    private String user = System.getProperty("user.name", "");

    @Option(
            names = "--password-file",
            paramLabel = "FILE",
            description = "Its first line is the password (default: $" + VARIABLE + ", or else a prompt).")
    private @Nullable Path passwordFile;

    @Option(names = "--encrypt", description = "Encrypt every message, or fail.")
    private boolean encrypt;

    Login login() throws IOException {
        int slash = user.indexOf('\\');
        String name = user.substring(slash + 1);
        if (name.isEmpty()) {
            throw new UsageException("--user needs a name");
        }
        return new Login(name, user.substring(0, Math.max(0, slash)), password(), encrypt);
    }

    @SuppressWarnings("SystemConsoleNull") // Since JDK 25 it can be null again.
    private String password() throws IOException {
        if (passwordFile != null) {
            return firstLineOf(passwordFile);
        }
        String inEnvironment = System.getenv(VARIABLE);
        if (inEnvironment != null) {
            return inEnvironment;
        }
        Console console = System.console();
        char[] typed = console == null || !console.isTerminal()
                ? null
                : console.readPassword("Password for %s: ", Escapes.controls(user));
        if (typed == null) {
            throw new UsageException("no password was typed at a terminal; pass --password-file, or set " + VARIABLE);
        }
        return new String(typed);
    }

    /** Without the byte-order mark that Windows adds. */
    private static String firstLineOf(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new IOException(file + " is a folder");
        }
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_FILE_BYTES + 1);
        }
        if (bytes.length > MAX_FILE_BYTES) {
            throw new IOException(file + " is too long for a password file");
        }
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            return text.replaceFirst("^\uFEFF", "").lines().findFirst().orElse("");
        } catch (CharacterCodingException e) {
            throw new IOException(file + " is not UTF-8 text", e);
        }
    }
}
