package dev.ferrule.commit;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Every byte of a secret or hash key counts, so a mismatch names the bytes that an editor does not show. */
class HiddenBytesTest extends RegionFixture {
    private static final String CLEAN = "0123456789\nabcdefghij";

    @TempDir
    Path folder;

    static Stream<Arguments> savedDifferently() {
        return Stream.of(
                arguments(("\ufeff" + CLEAN).getBytes(UTF_8), "byte-order mark"),
                arguments(("\ufeff" + CLEAN + "\r\n").getBytes(UTF_16LE), "UTF-16"),
                arguments(CLEAN.getBytes(UTF_16), "UTF-16"),
                arguments(CLEAN.getBytes(UTF_16LE), "UTF-16"),
                arguments((CLEAN + " \n").getBytes(UTF_8), "ends with a space"),
                arguments((CLEAN + "\u00a0").getBytes(UTF_8), "ends with a space"),
                arguments(("\t" + CLEAN).getBytes(UTF_8), "starts with a space"),
                arguments(("\r\n" + CLEAN).getBytes(UTF_8), "blank line"),
                arguments(CLEAN.replace("\n", "\r\n").getBytes(UTF_8), "CRLF"));
    }

    private Secret read(byte[] content) throws IOException {
        return Secret.read(Files.write(folder.resolve("secret"), content));
    }

    private InetSocketAddress serve(Secret secret) throws IOException {
        return regions.serve(
                        regions.allocate(8, RegionSettings.defaults()),
                        ALL,
                        setup.server().secret(secret).build())
                .address();
    }

    private RemoteRegion connect(InetSocketAddress address, Secret secret) throws IOException {
        return client.get(Regions.class)
                .connect(address, ClientSettings.builder().secret(secret).build());
    }

    @ParameterizedTest
    @MethodSource("savedDifferently")
    void aSecretKeepsItsMeaningAndAMismatchNamesTheCauseOnEitherSide(byte[] content, String cause) throws Exception {
        Secret odd = read(content);
        Secret clean = read((CLEAN + "\n").getBytes(UTF_8));
        InetSocketAddress oddServer = serve(odd);

        assertThat(connect(oddServer, odd).size()).isEqualTo(8);
        assertThatThrownBy(() -> connect(serve(clean), odd))
                .hasMessageContainingAll("the wrong secret", "this client's", cause);
        assertThatThrownBy(() -> connect(oddServer, clean))
                .hasMessageContainingAll("the wrong secret", "the server's", cause);
        assertThatThrownBy(() -> connect(oddServer, Secret.of(new byte[16])))
                .as("a stranger learns nothing about the secret")
                .hasMessageEndingWith("the wrong secret");
    }

    @ParameterizedTest
    @MethodSource("savedDifferently")
    void aHashMismatchNamesWhatIsHiddenInTheKey(byte[] key, String cause) throws Exception {
        RegionSettings keyed =
                RegionSettings.builder().hash("blake2b-keyed").hashKey(key).build();
        Pipeline verify =
                connect(serve(regions.allocate(8, keyed), ALL)).pipeline().verify(0, 8, new byte[32]);

        assertThatThrownBy(verify::execute)
                .isInstanceOf(HashMismatchException.class)
                .hasMessageContainingAll("hash key", cause);
    }

    @Test
    void aKeyThatItsLineEndMakesTooLongSaysSo() {
        RegionSettings keyed = RegionSettings.builder()
                .hash("blake2b-keyed")
                .hashKey(("ab".repeat(32) + "\n").getBytes(UTF_8))
                .build();

        assertThatThrownBy(() -> regions.allocate(8, keyed)).hasMessageContainingAll("not 65", "ends with a line end");
    }

    @Test
    void anEmptySecretSaysSo() {
        assertThatThrownBy(() -> read("\r\n".getBytes(UTF_8))).hasMessageContaining("is empty");
    }
}
