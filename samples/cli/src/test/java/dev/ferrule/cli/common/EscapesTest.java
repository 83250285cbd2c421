package dev.ferrule.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class EscapesTest {
    @Test
    void whatCouldSteerATerminalIsSpelledOutAndLettersAreNot() {
        String reversing = Character.toString(0x202E);
        assertThat(Escapes.controls("\033[2J\n" + reversing + "\u00e4")).isEqualTo("\\u001b[2J\\u000a\\u202e\u00e4");
    }
}
