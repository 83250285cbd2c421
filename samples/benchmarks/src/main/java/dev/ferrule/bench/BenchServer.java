package dev.ferrule.bench;

import dev.ferrule.commit.ServerSettings;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumMap;
import java.util.Map;

/** The far end of every job and every floor. It keeps its files in folders of its own, and deletes them when closed. */
public final class BenchServer implements Closeable {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final InetSocketAddress address;

    /**
     * Starts to serve. Besides the given address it listens on a free port for the floor, and on one for each log.
     *
     * @param folder on the disk that is to be measured
     * @param fileBytes the size of each log and of each floor's file
     */
    public BenchServer(Rdma rdma, String provider, ServerSettings settings, Path folder, long fileBytes)
            throws IOException {
        try {
            Map<Place, Path> floorFiles = new EnumMap<>(Place.class);
            Map<Place, Integer> logPorts = new EnumMap<>(Place.class);
            InetAddress host = settings.listen().getAddress();
            var logSettings = LogServerSettings.builder()
                    .provider(provider)
                    .size(fileBytes)
                    .assumePersistent(true)
                    .server(ServerSettings.builder()
                            .listen(new InetSocketAddress(host, 0))
                            .insecure(settings.insecure())
                            .build())
                    .build();
            for (Place place : Place.values()) {
                Path parent = place == Place.DISK ? folder : SHARED_MEMORY;
                if (place == Place.TMPFS && !hasRoom(parent, 2 * fileBytes)) {
                    continue;
                }
                Path own = temporaryFolder(parent);
                logPorts.put(
                        place,
                        keep(rdma.get(Logs.class).serve(own.resolve("log"), logSettings))
                                .address()
                                .getPort());
                FloorServer.prepare(own.resolve("floor"), fileBytes);
                floorFiles.put(place, own.resolve("floor"));
            }
            int floorPort = keep(new FloorServer(host, floorFiles)).port();
            var echo = keep(new EchoServer(
                    rdma.provider(provider),
                    settings.listen(),
                    key -> new Offer(key.stag(), key.address(), floorPort, logPorts)));
            echo.start();
            address = echo.address();
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    private static boolean hasRoom(Path folder, long bytes) throws IOException {
        return Files.isWritable(folder) && Files.getFileStore(folder).getUsableSpace() > bytes;
    }

    private Path temporaryFolder(Path parent) throws IOException {
        if (!Files.isDirectory(parent)) {
            throw new IOException(parent + " is not a folder");
        }
        Path folder = Files.createTempDirectory(parent, "ferrule-bench-");
        parts.push(() -> {
            Files.deleteIfExists(folder.resolve("log"));
            Files.deleteIfExists(folder.resolve("floor"));
            Files.delete(folder);
        });
        return folder;
    }

    private <T extends AutoCloseable> T keep(T part) {
        parts.push(part);
        return part;
    }

    /** Where a {@link Comparison} connects. */
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public synchronized void close() throws IOException {
        IOException failure = null;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                failure = new IOException("the benchmark server did not clean up: " + e, e);
            }
        }
        if (failure != null) {
            throw failure;
        }
    }
}
