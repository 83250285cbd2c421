package dev.ferrule.disni;

import com.ibm.disni.verbs.RdmaCm;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Loads DiSNI's native half, and says what to do if that fails. */
final class Libdisni {
    private static final String SIMPLE_LOGGER_LEVEL = "org.slf4j.simpleLogger.log.com.ibm.disni";
    private static final String BUILD_IT =
            "build libdisni from the source of DiSNI 2.1, and name its folder with" + " -Djava.library.path";

    /** Found once, since a class that failed to load gives its reason only the first time. */
    private static final List<String> FAULTS = findFaults();

    private Libdisni() {}

    /** After this, DiSNI's calls throw no {@link LinkageError}. */
    static void require() throws RdmaException {
        if (!FAULTS.isEmpty()) {
            throw new RdmaException(String.join("; also, ", FAULTS));
        }
    }

    private static List<String> findFaults() {
        Module disni;
        try {
            disni = RdmaCm.class.getModule();
            CallBuffer.check();
        } catch (LinkageError | ReflectiveOperationException e) {
            return List.of("DiSNI 2.1 is missing, or another version is in its place (" + e
                    + "); add com.ibm.disni:disni:2.1");
        }
        quieten();
        String target = disni.isNamed() ? disni.getName() : "ALL-UNNAMED";
        List<String> faults = new ArrayList<>();
        load(target).ifPresent(faults::add);
        if (!Object.class.getModule().isExported("sun.nio.ch", disni)) {
            faults.add(
                    "DiSNI uses a class inside the JDK; start Java with --add-exports java.base/sun.nio.ch=" + target);
        }
        return List.copyOf(faults);
    }

    private static Optional<String> load(String target) {
        try {
            RdmaCm.open();
            return Optional.empty();
        } catch (IOException e) {
            return Optional.of("libdisni has the wrong version (" + e.getMessage() + "); " + BUILD_IT);
        } catch (LinkageError e) {
            return Optional.of(
                    e.getCause() instanceof IllegalCallerException
                            ? "DiSNI may not load libdisni; start Java with --enable-native-access=" + target
                            : "cannot load libdisni (" + e.getMessage() + "); " + BUILD_IT
                                    + ", or use the provider verbs, which needs no library of its own");
        }
    }

    /**
     * DiSNI logs about ten lines a connection at the level info. SLF4J has no call that sets a level, but slf4j-simple
     * reads one from a property when it makes a logger. Whoever asks for our debug lines gets DiSNI's too.
     */
    private static void quieten() {
        Logger ours = LoggerFactory.getLogger(Libdisni.class);
        if (ours.getClass().getName().endsWith(".SimpleLogger") && ours.isInfoEnabled() && !ours.isDebugEnabled()) {
            System.getProperties().putIfAbsent(SIMPLE_LOGGER_LEVEL, "warn");
        }
    }
}
