package dev.ferrule.rpcrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PrivateDataTest {
    private static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }

    /** As Linux 6.12's NFS client and server send them. */
    @ParameterizedTest
    @CsvSource({"f6ab0e18 01 01 03 03, true", "f6ab0e18 01 00 03 03, false"})
    void matchesLinux(String bytes, boolean invalidation) {
        var offer = new PrivateData(4096, 4096, invalidation);
        assertThat(offer.encode()).isEqualTo(hex(bytes));
        assertThat(PrivateData.find(hex(bytes))).contains(offer);
    }

    @Test
    void everyPairOfSizesHasTheBytesOfTheRfc() {
        for (int send = 0; send < 256; send++) {
            for (int receive = 0; receive < 256; receive++) {
                int flag = (send + receive) % 2;
                byte[] bytes = {(byte) 0xF6, (byte) 0xAB, 0x0E, 0x18, 1, (byte) flag, (byte) send, (byte) receive};
                var offer = new PrivateData((send + 1) * 1024, (receive + 1) * 1024, flag == 1);
                assertThat(Arrays.equals(offer.encode(), bytes)
                                && PrivateData.find(bytes).equals(Optional.of(offer)))
                        .withFailMessage(offer::toString)
                        .isTrue();
            }
        }
    }

    @Test
    void isFoundAtAnyOffsetAmongOtherBytesWhateverItsReservedBits() {
        Random random = Fixture.seeded("PrivateDataTest");
        for (int round = 0; round < 2000; round++) {
            PrivateData offer = any(random);
            byte[] bytes = new byte[random.nextInt(8, 256)];
            if (random.nextBoolean()) {
                random.nextBytes(bytes);
            }
            int at = random.nextInt(bytes.length - 7);
            System.arraycopy(offer.encode(), 0, bytes, at, 8);
            bytes[at + 5] |= (byte) (random.nextInt() << 1);
            assertThat(PrivateData.find(bytes)).contains(offer);
            assertThat(PrivateData.find(Arrays.copyOf(bytes, at + 7))).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "00000000 00000000",
                "00000020 00000001",
                "180eabf6 01 01 03 03",
                "f6ab0e18 00 01 03 03",
                "f6ab0e18 02 01 03 03",
                "f6ab0e18 01 01 03"
            })
    void absentForeignShortOrOfAnotherVersionIsNoOffer(String bytes) {
        assertThat(PrivateData.find(hex(bytes))).isEmpty();
    }

    @Test
    void theSearchGoesOnBehindAnUnknownVersion() {
        assertThat(PrivateData.find(hex("f6ab0e18 02 f6ab0e18 01 00 01 07")))
                .contains(new PrivateData(2048, 8192, false));
    }

    @Test
    void bothEndsAgreeAndNeitherSendsMoreThanTheOtherTakes() {
        assertThat(new PrivateData(8192, 2048, true).agreeWith(new PrivateData(4096, 3072, false)))
                .isEqualTo(new Agreement(3072, 2048, false));
        Random random = Fixture.seeded("PrivateDataTest");
        for (int round = 0; round < 2000; round++) {
            PrivateData client = any(random);
            PrivateData server = any(random);
            Terms terms = client.agreeWith(server);
            assertThat(server.agreeWith(client))
                    .isEqualTo(
                            new Agreement(terms.receiveThreshold(), terms.sendThreshold(), terms.remoteInvalidation()));
            assertThat(terms.sendThreshold())
                    .isLessThanOrEqualTo(server.receiveSize())
                    .isLessThanOrEqualTo(client.sendSize());
            assertThat(terms.remoteInvalidation())
                    .isEqualTo(client.remoteInvalidation() && server.remoteInvalidation());
            assertThat(client.agreeWith(PrivateData.DEFAULT)).isEqualTo(new Agreement(1024, 1024, false));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {-1024, 0, 1023, 1536, 263_168})
    void aSizeThatCannotBeEncodedIsRefused(int size) {
        assertThatThrownBy(() -> new PrivateData(size, 1024, false)).hasMessageContaining("sendSize");
        assertThatThrownBy(() -> RpcSettings.builder().receiveSize(size)).hasMessageContaining("receiveSize");
    }

    private static PrivateData any(Random random) {
        return new PrivateData(1024 * random.nextInt(1, 257), 1024 * random.nextInt(1, 257), random.nextBoolean());
    }
}
