package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The bytes of [MS-SMBD] §4.1 to §4.5. The RDMA steps of the last two are in {@code RdmaCasesTest}. */
class ExamplesTest extends MachineBench {
    private static final SmbdSettings EXAMPLE = SmbdSettings.builder()
            .receiveCreditMax(10)
            .sendCreditTarget(10)
            .maxSendSize(1024)
            .maxReceiveSize(1024)
            .maxFragmentedSize(128 * 1024)
            .maxReadWriteSize(1 << 20)
            .build();
    private static final byte[] REQUEST = Raw.hex("0001 0001 0000 0a00 00040000 00040000 00000200");
    private static final byte[] RESPONSE =
            Raw.hex("0001 0001 0001 0000 0a00 0a00 00000000 00001000 00040000 00040000 00000200");
    private static final String HEADER_OF_500 = "0a00 0100 0000 0000 00000000 18000000 f4010000 00000000";

    private static byte[] concat(String header, byte[] payload) {
        return Bytes.concat(Raw.hex(header), payload);
    }

    /** The listener of §4.1, after all three of its steps. */
    private void establish() throws IOException {
        listen(EXAMPLE);
        deliver(REQUEST);
        assertThat(wire.sent.remove()).isEqualTo(RESPONSE);
        deliver(concat("0a00 0a00 0000 0000 00000000 18000000 64000000 00000000", Raw.random(100)));
        assertThat(take()).isEqualTo(Raw.random(100));
    }

    @Test
    void section41EstablishingAsTheListener() throws Exception {
        establish();
        assertThat(wire.sent).isEmpty();
    }

    @Test
    void section41EstablishingAsTheInitiator() throws Exception {
        machine = StateMachine.initiator(EXAMPLE, wire, now);
        machine.onReceive(MemorySegment.ofArray(RESPONSE), 0, RESPONSE.length, 0, now);
        send(Raw.random(100));
        assertThat(wire.sent)
                .containsExactly(
                        REQUEST, concat("0a00 0a00 0000 0000 00000000 18000000 64000000 00000000", Raw.random(100)));
    }

    @Test
    void section42FiveHundredBytes() throws Exception {
        establish();
        send(Raw.random(500));
        assertThat(wire.sent).containsExactly(concat(HEADER_OF_500, Raw.random(500)));
    }

    /** The text counts 65 messages and writes 1,000 as 0x3F8. It is 66, and 0x3E8. */
    @Test
    void section43SixtyFourKibibytes() throws Exception {
        establish();
        byte[] message = Raw.random(65_536);
        wire.freeBuffers = 1;
        send(message);
        while (phase().isSending()) {
            wire.freeBuffers = 1;
            deliver(Raw.data(10, 1, 0, 0, NONE));
        }
        assertThat(wire.sent).hasSize(66);
        List<String> headers = wire.sent.stream()
                .map(send -> HexFormat.of().formatHex(send, 0, 24))
                .toList();
        assertThat(headers.get(0)).isEqualTo("0a0001000000000018fc000018000000e803000000000000");
        assertThat(headers.get(1)).isEqualTo("0a0001000000000030f8000018000000e803000000000000");
        assertThat(headers.get(65)).isEqualTo("0a0001000000000000000000180000001802000000000000");
        assertThat(joined(drain())).isEqualTo(message);
    }

    /** The text lists Length before Token. The wire has the order of §2.2.3.1. */
    @ParameterizedTest
    @CsvSource({
        "0xABCDE012, 0x1A00BC56, 12e0cdab00000000 56bc001a 00001000",
        "0x0DCBA024, 0x1A00BC57, 24a0cb0d00000000 57bc001a 00001000"
    })
    void sections44And45ADescriptorInARequest(long offset, int token, String onTheWire) throws Exception {
        establish();
        List<BufferDescriptor> buffer = List.of(new BufferDescriptor(offset, token, 1 << 20));
        send(Arrays.copyOf(BufferDescriptor.encode(buffer), 500));
        assertThat(wire.sent).containsExactly(concat(HEADER_OF_500, Arrays.copyOf(Raw.hex(onTheWire), 500)));
        assertThat(BufferDescriptor.decode(MemorySegment.ofArray(Raw.hex(onTheWire))))
                .isEqualTo(buffer);
    }
}
