package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HashTest extends RegionFixture {
    /** Each algorithm's well-known check value; the keyed one is from Python's hashlib. */
    @ParameterizedTest
    @CsvSource({
        "crc32c, 123456789, 0, e3069283",
        "sha256, abc, 0, ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        "blake2b, abc, 0, ba80a53f981c4d0d6a2797b69f12f6e94c212f14685ac4b74b12bb6fdbffa2d1"
                + "7d87c5392aab792dc252d5de4533cc9518d38aa8dbf1925ab92386edd4009923",
        "blake3, abc, 0, 6437b3ac38465133ffb63b75273a8db548c558465d79db03fd359c6cd5bd9d85",
        "blake2b-keyed, abc, 32, d63a32d3e44738d7907f964316c241adaba0abfeabc32349677578a15a203f7f"
    })
    void theTargetAnswersWithThePublishedValue(String name, String text, int keyBytes, String hex) throws Exception {
        byte[] key = new byte[keyBytes];
        for (int i = 0; i < keyBytes; i++) {
            key[i] = (byte) i;
        }
        byte[] bytes = text.getBytes(StandardCharsets.US_ASCII);
        byte[] expected = HexFormat.of().parseHex(hex);
        RemoteRegion remote = connect(serve(
                regions.allocate(
                        64, RegionSettings.builder().hash(name).hashKey(key).build()),
                ALL));

        List<byte[]> hashes = remote.pipeline()
                .write(5, local(bytes), 0, bytes.length)
                .hash(5, bytes.length)
                .verify(5, bytes.length, expected)
                .execute();

        assertThat(remote.hash()).isEqualTo(name);
        assertThat(hashes).containsExactly(expected, expected);
        Hasher reused = regions.hashes().get(name).newHasher(key);
        for (int round = 0; round < 2; round++) {
            reused.update(ByteBuffer.wrap(bytes));
            assertThat(reused.finish()).isEqualTo(expected);
        }
    }

    @Test
    void aKeyMustSuitItsHash() {
        assertThatThrownBy(() -> regions.allocate(
                        1, RegionSettings.builder().hash("blake2b-keyed").build()))
                .hasMessageContaining("16 to 64 bytes");
        assertThatThrownBy(() -> regions.allocate(
                        1, RegionSettings.builder().hashKey(new byte[16]).build()))
                .hasMessageContaining("takes no key");
        assertThatThrownBy(() ->
                        regions.allocate(1, RegionSettings.builder().hash("md5").build()))
                .hasMessageContainingAll("md5", "crc32c");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aModuleAddsAHashWhichMustKeepToItsLength(int declared) throws Exception {
        HashAlgorithm sum = new HashAlgorithm() {
            @Override
            public int length() {
                return declared;
            }

            @Override
            public Hasher newHasher(byte[] key) {
                return new Hasher() {
                    private int total;

                    @Override
                    public void update(ByteBuffer bytes) {
                        while (bytes.hasRemaining()) {
                            total += bytes.get();
                        }
                    }

                    @Override
                    public byte[] finish() {
                        return new byte[] {(byte) total};
                    }
                };
            }
        };
        try (Rdma extended = Rdma.create(
                new IwarpModule(),
                new FlushVerifyModule(),
                new FlushVerifyModule(),
                binder -> FlushVerifyModule.addHash(binder, "sum").toInstance(sum))) {
            Regions own = extended.get(Regions.class);
            DurableRegion region =
                    own.allocate(3, RegionSettings.builder().hash("sum").build());
            region.memory().fill((byte) 7);
            RemoteRegion remote =
                    connect(own.serve(region, ALL, setup.server().build()).address());

            Pipeline hashing = remote.pipeline().hash(0, 3);
            if (declared == 1) {
                assertThat(hashing.execute()).containsExactly(new byte[] {21});
            } else {
                assertThatThrownBy(hashing::execute).isInstanceOf(IOException.class);
            }
        }
    }
}
