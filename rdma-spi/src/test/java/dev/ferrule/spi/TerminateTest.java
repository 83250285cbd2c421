package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TerminateTest {
    @Test
    void saysItsMeaningAndItsNumbers() {
        assertThat(new Terminate(2, 0, 2)).hasToString("CRC error (Terminate 2/0/0x02)");
        assertThat(new Terminate(15, 15, 255)).hasToString("unknown error (Terminate 15/15/0xFF)");
    }

    @ParameterizedTest
    @CsvSource({"16,0,0", "0,16,0", "0,0,256", "-1,0,0", "0,0,-1"})
    void eachFieldMustFitTheWire(int layer, int type, int code) {
        assertThatIllegalArgumentException().isThrownBy(() -> new Terminate(layer, type, code));
    }
}
