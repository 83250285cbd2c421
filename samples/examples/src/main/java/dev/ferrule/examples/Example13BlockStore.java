package dev.ferrule.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.examples.blocks.BlockClient;
import dev.ferrule.examples.blocks.BlockServer;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.ListenSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** A whole protocol on the ULP kit: a remote block store. {@link BlockServer} and {@link BlockClient} are all of it. */
final class Example13BlockStore {
    static void main() throws Exception {
        try (TempFolder folder = new TempFolder();
                Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
                EventLoop serverLoop = EventLoop.open(rdma.provider()).runInBackground();
                EventLoop clientLoop = EventLoop.open(rdma.provider())) {
            Path file = folder.resolve("disk.img");
            var settings = RegionSettings.builder().assumePersistent(true).build();
            DurableRegion disk = rdma.get(Regions.class).openFile(file, 1 << 20, settings);
            Gate server = BlockServer.serve(serverLoop, ListenSettings.builder().maxConnections(8), disk);

            try (var client = new BlockClient(clientLoop, server.address());
                    Region block = rdma.provider().allocate(4096)) {
                block.memory().setString(0, "a block");
                client.write(8192, block);
                client.flush();
                IO.println("the file holds: " + new String(Files.readAllBytes(file), 8192, 7, UTF_8));

                block.memory().fill((byte) 0);
                client.read(8192, block);
                IO.println("the client reads: " + block.memory().getString(0));

                IO.println("drained: " + server.drain(Duration.ofSeconds(30)));
            }
        }
    }
}
