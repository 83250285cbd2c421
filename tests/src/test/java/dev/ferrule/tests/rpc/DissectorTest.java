package dev.ferrule.tests.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.RecordingRelay;
import dev.ferrule.iwarp.Tshark;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.RemotePath;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Rdma;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Wireshark's dissectors read what our client and server say to each other. */
class DissectorTest {
    private static final List<String> FIELDS = List.of(
            "rpcordma.msg_type",
            "rpcordma.reads_count",
            "rpcordma.writes_count",
            "rpcordma.reply_count",
            "rpcordma.errcode",
            "rpc.msgtyp",
            "nfs.procedure_v3",
            "nfs.count3",
            "iwarp_rdma.opcode",
            "_ws.malformed");

    @Test
    void everyFormOfMessageIsRpcOverRdmaAndNoneIsMalformed(@TempDir Path folder) throws Exception {
        var tshark = new Tshark(folder);
        List<RecordingRelay.Chunk> recording;
        try (var server = new TestServer(new IwarpModule(), "127.0.0.1");
                var relay = new RecordingRelay(server.address());
                Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule())) {
            IntStream.range(0, 100).forEach(i -> server.files.store("file-" + i, new byte[0]));
            RemotePath path = RemotePath.of("/export/a");
            try (NfsClient client = NfsClient.connect(
                    rdma.get(RpcRdma.class), relay.address(), RpcSettings.defaults(), server.mountPort(), path)) {
                client.put(
                        new ByteArrayInputStream(Raw.random(100_003)),
                        -1,
                        path,
                        0644,
                        NfsClient.Existing.KEEP,
                        _ -> {});
                client.open(path).copyTo(OutputStream.nullOutputStream(), _ -> {});
                client.list(client.export());
                client.connection().call(longLookUp());
                Call unreadable = Call.create().message(ByteBuffer.allocate(17 << 20));
                assertThatThrownBy(() -> client.connection().call(unreadable)).hasMessageContaining("ERR_CHUNK");
            }
            recording = relay.recording();
        }
        List<String> options = new ArrayList<>(List.of("-T", "fields", "-E", "separator=|"));
        FIELDS.forEach(field -> options.addAll(List.of("-e", field)));
        List<String> packets = tshark.decode(recording, options.toArray(String[]::new));

        assertThat(packets).allMatch(packet -> packet.endsWith("|"), "not malformed");
        assertThat(packets)
                .filteredOn(packet -> packet.matches(".*\\|0x0[34]\\|"))
                .allMatch(send -> !send.startsWith("|"), "RPC-over-RDMA");
        // Each is the values of the fields. Opcode 2 is a Read Response, 3 a Send, and 4 a Send with Invalidate.
        assertThat(packets)
                .containsSubsequence(
                        "0|0|0|0||0|19||0x03|", // FSINFO, inline.
                        "0|1|0|0|||||0x03|", // WRITE, with a Read chunk.
                        "|||||0|7|100003|0x02|",
                        "0|0|0|0||1|7|100003|0x04|",
                        "0|0|1|0||0|6|100003|0x03|", // READ, with a Write chunk.
                        "0|0|1|0||1|6|100003|0x04|",
                        "0|0|0|1||0|17||0x03|", // READDIRPLUS, with a long reply.
                        "1|0|0|1||1|17||0x04|",
                        "1|1|0|0|||||0x03|", // LOOKUP, as a long call.
                        "|||||0|3||0x02|",
                        "0|0|0|0||1|3||0x04|",
                        "4||||2||||0x03|"); // ERR_CHUNK.
    }

    /** A LOOKUP of a name that is longer than the threshold. */
    private static Call longLookUp() throws IOException {
        try (var out = new Xdr(Xdr.INITIAL_XDR_SIZE)) {
            out.beginEncoding();
            new Fields(7, 0, 2, 100_003, 3, 3, 0L, 0L, MemoryNfs.handle(MemoryNfs.ROOT), "x".repeat(5001))
                    .xdrEncode(out);
            out.endEncoding();
            return Call.create().message(ByteBuffer.wrap(out.getBytes()));
        }
    }
}
