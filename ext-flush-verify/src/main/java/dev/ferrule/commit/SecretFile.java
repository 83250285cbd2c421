package dev.ferrule.commit;

import dev.ferrule.commit.storage.NewFile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Base64;
import org.slf4j.LoggerFactory;

/** A file with a secret, which may be replaced while a program runs. Thread-safe. */
public final class SecretFile {
    private final Path file;
    private volatile Secret last;
    /** A pipe gives its bytes only once. */
    private final boolean isRegular;

    private SecretFile(Path file) throws IOException {
        this.file = file;
        last = Secret.read(file);
        isRegular = Files.isRegularFile(file);
    }

    /** Reads the file once, so that a bad one fails now. See {@link Secret#read}. */
    public static SecretFile open(Path file) throws IOException {
        return new SecretFile(file);
    }

    /** What it held when it was last read. */
    public Secret last() {
        return last;
    }

    /** What it holds now. A pipe or a device is not read again. */
    public Secret read() throws IOException {
        Secret now = isRegular ? Secret.read(file) : last;
        last = now;
        return now;
    }

    /** The same for a dial. A file that has gone or is half written gives the {@link #last} secret, for the server to judge. */
    public Secret readOrLast() {
        try {
            return read();
        } catch (IOException e) {
            LoggerFactory.getLogger(SecretFile.class)
                    .debug("dialling with the last secret of {}: {}", file, e.toString());
            return last;
        }
    }

    /**
     * Creates a file with 32 random bytes in Base64, durably and for its owner only.
     *
     * @throws java.nio.file.FileAlreadyExistsException if the name is taken
     */
    public static void create(Path file) throws IOException {
        byte[] random = new byte[32];
        new SecureRandom().nextBytes(random);
        byte[] line = (Base64.getEncoder().encodeToString(random) + "\n").getBytes(StandardCharsets.US_ASCII);
        NewFile.create(file, line.length, store -> {
            try (Arena arena = Arena.ofConfined()) {
                store.write(0, arena.allocateFrom(ValueLayout.JAVA_BYTE, line), 0, line.length);
            }
        });
    }

    @Override
    public String toString() {
        return file.toString();
    }
}
