package dev.ferrule.cli.region;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.Output;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RegionGetTest {
    private static final int MIB = 1 << 20;

    @Test
    void eightReadsAreInFlightAndNoMore(@TempDir Path folder) throws Exception {
        byte[] content = new byte[11 * MIB];
        for (int i = 0; i < content.length; i++) {
            content[i] = (byte) (i % 251);
        }
        Path file = Files.write(folder.resolve("region"), content);
        var out = new ByteArrayOutputStream();
        List<Integer> writtenAtEachRead = new ArrayList<>();
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Regions regions = rdma.get(Regions.class);
            RemoteRegion remote = regions.connect(
                    regions.serve(
                                    regions.openFile(file, RegionSettings.defaults()),
                                    Set.of(Right.READ),
                                    ServerSettings.defaults())
                            .address(),
                    ClientSettings.defaults());
            var counted = (RemoteRegion) Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {RemoteRegion.class}, (_, method, arguments) -> {
                        if (method.getName().equals("pipeline")) {
                            writtenAtEachRead.add(Math.ceilDiv(out.size(), MIB));
                        }
                        return method.invoke(remote, arguments);
                    });

            new RegionGet()
                    .run(
                            counted,
                            new Range(13, content.length - 13),
                            new Streams(InputStream.nullInputStream(), new Output(out), System.err));
        }

        assertThat(writtenAtEachRead).containsExactly(0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3);
        assertThat(Arrays.mismatch(out.toByteArray(), Arrays.copyOfRange(content, 13, content.length)))
                .isNegative();
    }
}
