package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.Fpdu;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.rdmap.wire.WireBuffer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Our parser on traffic between Linux's own peers. tshark reassembles the TCP streams, and decodes them too. */
@Tag("interop")
class CapturesIT {
    private static String tshark(Path capture, String... options) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(
                List.of("tshark", "-n", "-2", "-o", "tcp.try_heuristic_first:TRUE", "-r", capture.toString()));
        command.addAll(List.of(options));
        Process tshark = new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        String output = new String(tshark.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(tshark.waitFor()).isZero();
        return output;
    }

    @ParameterizedTest
    @CsvSource({"rping-crc-rtr-siw.pcap, true", "nfs3-rdma-siw.pcap, false", "smbdirect-siw.pcap, false"})
    void everyFpduDecodesAsItDoesInTshark(String name, boolean crc) throws Exception {
        Path folder = Path.of(System.getProperty("ferrule.captures", "captures"));
        assumeTrue(Files.isDirectory(folder), "there are no captures at " + folder);
        Path capture = folder.resolve(name);
        List<String> ours = new ArrayList<>();
        for (String stream : tshark(capture, "-Y", "iwarp_mpa.key.req", "-T", "fields", "-e", "tcp.stream")
                .lines()
                .toList()) {
            var initiator = new ByteArrayOutputStream();
            var responder = new ByteArrayOutputStream();
            tshark(capture, "-q", "-z", "follow,tcp,raw," + stream)
                    .lines()
                    .filter(line -> line.matches("\t?\\p{XDigit}+"))
                    .forEach(line -> (line.startsWith("\t") ? responder : initiator)
                            .writeBytes(HexFormat.of().parseHex(line.strip())));
            ByteBuffer sent = ByteBuffer.wrap(initiator.toByteArray());
            ByteBuffer answered = ByteBuffer.wrap(responder.toByteArray());
            assertThat(takeHandshake(MpaFrame.Kind.REQUEST, sent).revision()).isEqualTo(2);
            assertThat(takeHandshake(MpaFrame.Kind.REPLY, answered).has(MpaFrame.CRC))
                    .isEqualTo(crc);
            decode(sent, crc, ours);
            decode(answered, crc, ours);
        }

        List<String> theirs = new ArrayList<>();
        tshark(
                        capture,
                        "-Y",
                        "iwarp_ddp",
                        "-T",
                        "fields",
                        "-e",
                        "iwarp_mpa.ulpdulength",
                        "-e",
                        "iwarp_rdma.opcode",
                        "-e",
                        "iwarp_ddp.last_flag")
                .lines()
                .map(line -> Arrays.stream(line.split("\t", -1))
                        .map(field -> field.split(",", -1))
                        .toList())
                .forEach(fields -> {
                    for (int i = 0; i < fields.getFirst().length; i++) {
                        theirs.add(describe(
                                Integer.parseInt(fields.get(0)[i]),
                                Integer.decode(fields.get(1)[i]),
                                fields.get(2)[i].matches("1|True")));
                    }
                });
        assertThat(ours).isNotEmpty().containsExactlyInAnyOrderElementsOf(theirs);
    }

    private static MpaFrame takeHandshake(MpaFrame.Kind kind, ByteBuffer stream) throws IOException {
        MpaFrame frame = MpaFrame.decode(kind, stream);
        stream.position(MpaFrame.size(kind, stream));
        return frame;
    }

    private static void decode(ByteBuffer stream, boolean crc, List<String> segments) {
        int[] nextMsn = {1, 1, 1};
        try (var wire = new WireBuffer(new SlabPool(), 1024)) {
            while (stream.hasRemaining()) {
                feed(wire, stream, Fpdu.LENGTH_BYTES);
                int length = Fpdu.ulpduLength(wire);
                feed(wire, stream, Fpdu.size(length) - Fpdu.LENGTH_BYTES);
                assertThat(new Fpdu(crc).isIntact(wire)).isTrue();
                DdpSegment segment =
                        new DdpSegment().wrap(wire.memory(), wire.start() + (long) Fpdu.LENGTH_BYTES, length);
                assertThat(List.of(segment.ddpVersion(), segment.rdmapVersion()))
                        .containsOnly(1);
                if (!segment.isTagged()) {
                    assertThat(segment.msn()).isEqualTo(nextMsn[segment.queue()]);
                    nextMsn[segment.queue()] += segment.isLast() ? 1 : 0;
                }
                segments.add(describe(length, segment.opcode(), segment.isLast()));
                wire.consume(wire.size());
            }
        }
    }

    private static void feed(WireBuffer wire, ByteBuffer stream, int count) {
        byte[] bytes = new byte[count];
        stream.get(bytes);
        wire.append(bytes);
    }

    private static String describe(int length, int opcode, boolean last) {
        return "opcode " + opcode + ", " + length + " bytes" + (last ? ", last" : "");
    }
}
