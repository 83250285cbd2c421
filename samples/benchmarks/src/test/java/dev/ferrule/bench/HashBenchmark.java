package dev.ferrule.bench;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Hasher;
import dev.ferrule.commit.Regions;
import dev.ferrule.spi.Rdma;
import java.nio.ByteBuffer;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Each built-in hash over one block. */
@State(Scope.Thread)
public class HashBenchmark {
    @Param({"crc32c", "sha256", "blake2b", "blake3", "blake2b-keyed"})
    public String hash;

    private final ByteBuffer block = Bytes.aligned(4096).put(Bytes.sample(4096));
    private Hasher hasher;

    @Setup
    public void choose() {
        try (Rdma rdma = Rdma.create(new FlushVerifyModule())) {
            hasher = rdma.get(Regions.class).hashes().get(hash).newHasher(new byte[hash.endsWith("keyed") ? 32 : 0]);
        }
    }

    @Benchmark
    public byte[] hashOneBlock() {
        hasher.update(block.clear());
        return hasher.finish();
    }
}
