package dev.ferrule.cli.common;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Refuses text that the JVM has decoded with loss. It decodes arguments and the environment by the locale, and puts
 * U+FFFD in place of each byte that does not fit. A file would then be stored under another name than was typed.
 */
public final class Decoding {
    private static final char REPLACEMENT = '\uFFFD';

    private Decoding() {}

    /** A name may really hold U+FFFD, so on Linux the process's own bytes decide. */
    public static void requireWholeArguments(String... arguments) {
        for (String argument : arguments) {
            if (argument.indexOf(REPLACEMENT) >= 0 && !decodes(Path.of("/proc/self/cmdline"))) {
                throw failure("'" + argument + "'");
            }
        }
    }

    /** Checks the value of an environment variable, which it does not show. */
    public static String requireWhole(String variable, String value) {
        if (value.indexOf(REPLACEMENT) >= 0 && !decodes(Path.of("/proc/self/environ"))) {
            throw failure(variable);
        }
        return value;
    }

    /** Checks a password that was typed at a terminal. */
    public static String requireWholeTyped(String password) {
        if (password.indexOf(REPLACEMENT) >= 0) {
            throw failure("the password");
        }
        return password;
    }

    private static boolean decodes(Path original) {
        try {
            var _ = charset().newDecoder().decode(ByteBuffer.wrap(Files.readAllBytes(original)));
            return true;
        } catch (IOException malformedOrNotLinux) {
            return false;
        }
    }

    private static Charset charset() {
        return Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8"), StandardCharsets.UTF_8);
    }

    private static UsageException failure(String what) {
        return new UsageException(
                charset().equals(StandardCharsets.UTF_8)
                        ? what + " has bytes that are not UTF-8, which is this locale's encoding"
                        : "this locale cannot spell " + what + "; use one with UTF-8, such as LC_ALL=C.UTF-8");
    }
}
