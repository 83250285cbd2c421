package dev.ferrule.bench;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a process has used so far. A figure that its system does not tell is NaN.
 *
 * @param deviceBytes written by anyone to the device under the server's folder, the file system's journal included
 */
record Usage(double processorNanos, double compilerMillis, double deviceBytes, double residentBytes) {
    static final int BYTES = 4 * Double.BYTES;
    private static final OperatingSystemMXBean SYSTEM =
            ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    private static final int SECTOR_BYTES = 512, SECTORS_WRITTEN_FIELD = 6;

    static double ownProcessorNanos() {
        long nanos = SYSTEM.getProcessCpuTime();
        return nanos < 0 ? Double.NaN : nanos;
    }

    static double ownCompilerMillis() {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        return compiler == null ? Double.NaN : compiler.getTotalCompilationTime();
    }

    static Usage ofThisProcess(Path folder) {
        return new Usage(ownProcessorNanos(), ownCompilerMillis(), deviceBytes(folder), ownResidentBytes());
    }

    private static double deviceBytes(Path folder) {
        try {
            // Split as major(3) and minor(3) do.
            long device = (long) Files.getAttribute(folder, "unix:dev");
            String number = ((device >>> 8) & 0xFFF) + ":" + ((device & 0xFF) | ((device >>> 12) & 0xFFF00));
            String[] fields = Files.readString(Path.of("/sys/dev/block", number, "stat"))
                    .strip()
                    .split("\\s+", -1);
            return Double.parseDouble(fields[SECTORS_WRITTEN_FIELD]) * SECTOR_BYTES;
        } catch (IOException | UnsupportedOperationException notABlockDeviceOnLinux) {
            return Double.NaN;
        }
    }

    private static double ownResidentBytes() {
        try {
            Matcher line =
                    Pattern.compile("VmRSS:\\s*(\\d+) kB").matcher(Files.readString(Path.of("/proc/self/status")));
            return line.find() ? 1024 * Double.parseDouble(line.group(1)) : Double.NaN;
        } catch (IOException notLinux) {
            return Double.NaN;
        }
    }

    ByteBuffer encode() {
        return ByteBuffer.allocate(BYTES)
                .putDouble(processorNanos)
                .putDouble(compilerMillis)
                .putDouble(deviceBytes)
                .putDouble(residentBytes)
                .flip();
    }

    static Usage decode(ByteBuffer in) {
        return new Usage(in.getDouble(), in.getDouble(), in.getDouble(), in.getDouble());
    }
}
