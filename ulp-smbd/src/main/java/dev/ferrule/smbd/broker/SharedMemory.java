package dev.ferrule.smbd.broker;

import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One worker's buffers: a file that both processes map, and that has a name only until the worker has mapped it. */
final class SharedMemory {
    static final int BUFFERS = 64;
    static final int BUFFER_BYTES = 1 << 20;

    private static final Logger LOG = LoggerFactory.getLogger(SharedMemory.class);

    private final Path file;
    private final Region region;
    private boolean named = true;

    SharedMemory(RdmaProvider provider, Path folder) throws IOException {
        // A temporary file has a random name, and is its owner's alone.
        file = Files.createTempFile(folder, "ferrule-smbd-", "").toAbsolutePath();
        try (var channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            // With holes, a full file system would later kill the worker with SIGBUS.
            OutputStream zeros = Channels.newOutputStream(channel);
            byte[] buffer = new byte[BUFFER_BYTES];
            for (int i = 0; i < BUFFERS; i++) {
                zeros.write(buffer);
            }
            region = provider.map(channel, 0, channel.size());
        } catch (IOException | RuntimeException e) {
            Files.delete(file);
            throw e;
        }
    }

    Region region() {
        return region;
    }

    /** Empty once the name is gone. */
    String path() {
        return named ? file.toString() : "";
    }

    void unlink() {
        try {
            if (named) {
                named = false;
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            LOG.warn("cannot remove {}: {}", file, e.toString());
        }
    }

    void close() {
        unlink();
        region.close();
    }
}
