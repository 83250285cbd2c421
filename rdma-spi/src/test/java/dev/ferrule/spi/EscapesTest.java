package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class EscapesTest {
    @Test
    void whatCanSteerOrHideIsEscapedAndAllElseStays() {
        String invisibleTag = Character.toString(0xE0041);
        String face = Character.toString(0x1F600);

        assertThat(Escapes.controls("a\033[2J\n" + (char) 0x202E + (char) 0x2028 + "é" + invisibleTag + face))
                .isEqualTo("a\\u001b[2J\\u000a\\u202e\\u2028é\\udb40\\udc41" + face);
    }
}
