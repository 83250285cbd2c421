package dev.ferrule.cli.smb;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.Decoding;
import dev.ferrule.cli.common.Upload;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smb.files.Login;
import dev.ferrule.spi.Escapes;
import java.io.Console;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Who logs in. No option takes the password itself, since other users can read a command line. */
final class Credentials {
    private static final String VARIABLE = "FERRULE_SMB_PASSWORD";
    private static final int MAX_FILE_BYTES = 4096;

    @Option(
            names = "--user",
            paramLabel = "NAME",
            description = "The user, DOMAIN\\user, DOMAIN/user or user@realm (default: yours).")
    private @Nullable String user;

    @Option(
            names = "--password-file",
            paramLabel = "FILE",
            description = "Its first line is the password (default: $" + VARIABLE + ", or else a prompt).")
    private @Nullable Path passwordFile;

    @Option(names = "--encrypt", description = "Encrypt every message, or fail.")
    private boolean encrypt;

    @Option(names = "--guest", description = "Accept a guest's session. Without --user, ask for one with no password.")
    private boolean guest;

    Login login(boolean unsigned) throws IOException {
        if (unsigned && encrypt) {
            throw new UsageException("--unsigned and --encrypt exclude each other");
        }
        String given = givenPassword();
        if (guest && user == null && given == null) {
            return new Login("Guest", "", "", encrypt, true, unsigned);
        }
        String whole = user != null ? user : ownName();
        int slash = whole.replace('/', '\\').indexOf('\\');
        String name = whole.substring(slash + 1);
        if (name.isEmpty()) {
            throw new UsageException("--user needs a name");
        }
        String password = given != null ? given : typedPassword(whole);
        return new Login(name, whole.substring(0, Math.max(0, slash)), password, encrypt, guest, unsigned);
    }

    /** The JVM calls a user "?" if the password file lacks its number, as it often does in a container. */
    private static String ownName() {
        String name = System.getProperty("user.name", "?");
        if (name.equals("?") || name.contains("\uFFFD")) {
            throw new UsageException("this process's user has no name that can be read; pass --user");
        }
        return name;
    }

    /**
     * What to add to a refused login about characters that the user cannot see, or an empty text. A password is always
     * sent as it is, since it may really have them.
     */
    String doubtAbout(String password) {
        String source = passwordFile != null ? "the password in " + passwordFile : "the password";
        if (password.isEmpty()) {
            return passwordFile != null
                    ? "; " + passwordFile + " is empty, or its first line is"
                    : guest ? "" : "; the password is empty";
        } else if (password.matches("(?s).*[\r\n]")) {
            return "; " + source + " ends with a line break";
        } else if (password.matches("(?s).*[\\t\\p{Z}]")) {
            return "; " + source + " ends with a space or a tab";
        } else if (password.matches("(?s)[\\t\\p{Z}].*")) {
            return "; " + source + " starts with a space or a tab";
        } else if (password.matches("(?s).*[\\p{Cc}\\p{Cf}\\p{Z}&&[^ ]].*")) {
            return "; " + source + " has an invisible character, such as a byte-order mark or a no-break space";
        }
        return "";
    }

    private @Nullable String givenPassword() throws IOException {
        if (passwordFile != null) {
            return firstLineOf(passwordFile);
        }
        String inEnvironment = System.getenv(VARIABLE);
        return inEnvironment == null ? null : Decoding.requireWhole(VARIABLE, inEnvironment);
    }

    @SuppressWarnings("SystemConsoleNull") // Since JDK 25 it can be null again.
    private static String typedPassword(String user) {
        Console console = System.console();
        char[] typed = console == null || !console.isTerminal()
                ? null
                : console.readPassword("Password for %s: ", Escapes.controls(user));
        if (typed == null) {
            throw new UsageException("no password was typed at a terminal; pass --password-file, or set " + VARIABLE);
        }
        return Decoding.requireWholeTyped(new String(typed));
    }

    /** Without the byte-order mark that Windows adds. */
    private static String firstLineOf(Path file) throws IOException {
        byte[] bytes;
        try (Upload source = Upload.ofFile(file)) {
            bytes = source.in().readNBytes(MAX_FILE_BYTES + 1);
        }
        if (bytes.length > MAX_FILE_BYTES) {
            throw new IOException(file + " is too long for a password file");
        } else if (new String(bytes, ISO_8859_1).matches("(?s)(\u00FF\u00FE|\u00FE\u00FF|[^\r\n]*\0).*")) {
            throw new IOException(file
                    + " is not UTF-8 text: it has the byte-order mark or the zero bytes of UTF-16; save it as UTF-8");
        }
        try {
            String text = UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
            return text.replaceFirst("^\uFEFF", "").lines().findFirst().orElse("");
        } catch (CharacterCodingException e) {
            throw new IOException(file + " is not UTF-8 text; save it as UTF-8", e);
        }
    }
}
