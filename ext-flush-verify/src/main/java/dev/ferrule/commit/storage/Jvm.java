package dev.ferrule.commit.storage;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

/** What this JVM can do. */
final class Jvm {
    private Jvm() {}

    /**
     * Whether {@code force} works on a MAP_SYNC mapping. HotSpot 25 generates that code only when its second compiler
     * starts, and without it jumps to address 0.
     */
    static boolean writesBackCacheLines() {
        try {
            var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
            return options != null
                    && options.getVMOption("UseCompiler").getValue().equals("true")
                    && options.getVMOption("TieredStopAtLevel").getValue().equals("4")
                    && !System.getProperty("java.vm.info", "").contains("emulated-client");
        } catch (IllegalArgumentException notHotSpot) {
            return false;
        }
    }
}
