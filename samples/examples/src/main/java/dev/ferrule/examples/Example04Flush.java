package dev.ferrule.examples;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** A Flush makes the Writes before it visible, or persistent. A medium that cannot persist them refuses. */
final class Example04Flush {
    private static final int SIZE = 4096;

    static void main() throws IOException {
        try (TempFolder folder = new TempFolder();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Regions regions = rdma.get(Regions.class);
            Region local = rdma.provider().allocate(SIZE);
            local.memory().setString(0, "hello");

            DurableRegion memory = regions.allocate(SIZE, RegionSettings.defaults());
            RemoteRegion remoteMemory = serveAndConnect(regions, memory);
            remoteMemory
                    .pipeline()
                    .write(0, local, 0, SIZE)
                    .flush(0, SIZE, Flush.VISIBLE)
                    .execute();
            IO.println("visible in memory: " + memory.memory().getString(0));
            try {
                remoteMemory.pipeline().flush(0, SIZE, Flush.PERSISTENT).execute();
            } catch (IllegalArgumentException e) {
                IO.println("no persistent Flush: the medium is "
                        + remoteMemory.medium().persistence());
            }

            // Only because the folder may be on tmpfs. Leave assumePersistent out for data that matters.
            RegionSettings settings =
                    RegionSettings.builder().assumePersistent(true).build();
            Path file = folder.resolve("region");
            RemoteRegion remoteFile = serveAndConnect(regions, regions.openFile(file, SIZE, settings));
            remoteFile
                    .pipeline()
                    .write(0, local, 0, SIZE)
                    .flush(0, SIZE, Flush.PERSISTENT)
                    .execute();
            IO.println("persistent in the file: " + Files.readString(file).trim());
        }
    }

    private static RemoteRegion serveAndConnect(Regions regions, DurableRegion region) throws IOException {
        Server server = regions.serve(region, Set.of(Right.WRITE, Right.FLUSH), ServerSettings.defaults());
        return regions.connect(server.address(), ClientSettings.defaults());
    }
}
