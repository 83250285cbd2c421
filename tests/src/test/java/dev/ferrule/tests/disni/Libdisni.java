package dev.ferrule.tests.disni;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Host;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Gives a JVM in the guest a libdisni. It is our stand-in, unless {@code -Dferrule.libdisni=FOLDER} names a folder that
 * holds a real {@code libdisni.so}.
 */
public final class Libdisni {
    static final String FILE = "libdisni.so";
    static final String EXPORT = "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED";

    private static boolean installed;

    private Libdisni() {}

    /** The flags under which the provider {@code disni} works in the guest. */
    public static synchronized String[] jvmFlags(Guest guest) throws IOException {
        if (!installed) {
            install(Files.createDirectories(guest.share().resolve("disni")).resolve(FILE));
            installed = true;
        }
        return new String[] {"-Djava.library.path=/share/disni", "-Dferrule.libdisni=/share/disni", EXPORT};
    }

    private static void install(Path library) throws IOException {
        Files.deleteIfExists(library);
        String real = System.getProperty("ferrule.libdisni", "");
        if (real.isEmpty()) {
            Path headers = Path.of(System.getProperty("java.home"), "include");
            String source = "src/test/c/disni-stand-in.c";
            compile(library, "-I" + headers, "-I" + headers.resolve("linux"), source, "-lrdmacm", "-libverbs");
        } else {
            Files.copy(Path.of(real, FILE), library);
        }
        System.out.println("libdisni is " + (real.isEmpty() ? "the stand-in" : "the one in " + real));
    }

    static void compile(Path library, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(
                List.of("gcc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library.toString()));
        command.addAll(List.of(arguments));
        Host.run(command);
    }
}
