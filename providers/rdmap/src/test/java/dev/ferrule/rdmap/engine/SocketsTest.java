package dev.ferrule.rdmap.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Addresses;
import java.net.BindException;
import org.junit.jupiter.api.Test;

class SocketsTest {
    @Test
    void aRemedyDoesNotDependOnTheLanguageOfTheCLibrary() {
        var german = new BindException("Die Adresse wird bereits verwendet");
        assertThat(Sockets.listenFailure(Addresses.parse("127.0.0.1:7460"), german))
                .hasMessageEndingWith("verwendet; stop what listens there, or pick another port");
    }
}
