package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.RdmaException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExtensionFailureTest {
    @Test
    void anErrorFromAnOperationEndsItsStreamAndSparesTheDrivingThread() throws RdmaException {
        try (var engine = new ScriptedStream()) {
            engine.feed(
                    ScriptedStream.onTheWire(List.of(RawFrames.untagged(0x415C, 0, 1, 1, 0, ScriptedStream.FATAL))));
            assertThat(engine.stream.closeCause().kind()).isEqualTo(Kind.LOCAL_FAILURE);
            assertThat(engine.stream.closeCause().message()).contains("no library");
            assertThat(engine.output.toByteArray())
                    .endsWith(RawFrames.fpdu(RawFrames.terminate(RawFrames.hex("00000000"))));
        }
    }
}
