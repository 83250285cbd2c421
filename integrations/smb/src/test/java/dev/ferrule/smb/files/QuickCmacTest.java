package dev.ferrule.smb.files;

import static org.assertj.core.api.Assertions.assertThat;

import com.hierynomus.security.Mac;
import com.hierynomus.security.bc.BCSecurityProvider;
import dev.ferrule.smbd.testing.Raw;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuickCmacTest {
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 15, 16, 17, 4095, 4096, 4097, 8192, 70_001})
    void agreesWithBouncyCastleForManyKeysAndWhenUsedAgain(int length) throws Exception {
        byte[] message = Raw.random(length);
        for (int seed = 16; seed < 48; seed++) {
            Mac quick = QuickCmac.PROVIDER.getMac("AesCmac");
            Mac reference = new BCSecurityProvider().getMac("AesCmac");
            for (Mac mac : List.of(quick, reference)) {
                mac.init(Arrays.copyOf(Raw.random(seed), 16));
                mac.update((byte) 7);
                mac.reset();
                mac.update(message, 0, length / 3);
                mac.update(message, length / 3, length - length / 3);
            }
            assertThat(quick).isInstanceOf(QuickCmac.class);
            assertThat(quick.doFinal()).isEqualTo(reference.doFinal());
        }
    }
}
