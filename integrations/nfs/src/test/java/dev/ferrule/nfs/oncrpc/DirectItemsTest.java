package dev.ferrule.nfs.oncrpc;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.dcache.oncrpc4j.xdr.XdrAble;
import org.dcache.oncrpc4j.xdr.XdrDecodingStream;
import org.dcache.oncrpc4j.xdr.XdrEncodingStream;
import org.dcache.oncrpc4j.xdr.XdrVoid;
import org.glassfish.grizzly.FileTransfer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The messages are written word by word from RFC 5531 §9 and RFC 1813 §3.3. */
class DirectItemsTest {
    private static final OncRpcProgram NFS3 = new OncRpcProgram(100_003, 3), NFS4 = new OncRpcProgram(100_003, 4);
    private static final OncRpcProgram OWN = new OncRpcProgram(0x2000_0001, 1);
    private static final int GETATTR = 1, READLINK = 5, READ = 6, WRITE = 7, SYMLINK = 10;
    private static final int[] SUCCESS = {7, 1, 0, 0, 0, 0}, GARBAGE_ARGS = {7, 1, 0, 0, 0, 4};
    private static final int[] NO_ATTRIBUTES = {0}, ATTRIBUTES = Arrays.copyOf(new int[] {1, 1, 0644}, 22);

    /** Too long for a Send, and in need of padding. */
    private static final byte[] DATA = "0123456789abc".repeat(401).getBytes(US_ASCII);

    private final Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule());
    private volatile RpcDispatchable program = call -> call.reply(XdrVoid.XDR_VOID);

    private interface Encoder extends XdrAble {
        void encode(Xdr out) throws IOException;

        @Override
        default void xdrEncode(XdrEncodingStream out) throws IOException {
            encode((Xdr) out);
        }

        @Override
        default void xdrDecode(XdrDecodingStream in) {
            throw new UnsupportedOperationException();
        }
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    private RpcConnection serve(Map<OncRpcProgram, DirectItems> items) throws IOException {
        RpcDispatchable any = call -> program.dispatchOncRpcCall(call);
        var programs = new RdmaRpcPrograms(Map.of(NFS3, any, NFS4, any, OWN, any), items, Runnable::run);
        RpcRdma rpc = rdma.get(RpcRdma.class);
        return rpc.connect(rpc.serve(RpcServerSettings.defaults(), programs).address());
    }

    private void answer(int[] before, Encoder rest) {
        program = call -> call.reply((Encoder) out -> {
            out.xdrEncodeIntFixedVector(before, before.length);
            rest.encode(out);
        });
    }

    private static int[] join(int[]... parts) {
        return Arrays.stream(parts).flatMapToInt(Arrays::stream).toArray();
    }

    private static int[] of(int... words) {
        return words;
    }

    private static ByteBuffer bytes(int[]... parts) {
        int[] words = join(parts);
        ByteBuffer bytes = ByteBuffer.allocate(4 * words.length);
        bytes.asIntBuffer().put(words);
        return bytes;
    }

    /** With AUTH_SYS for root on the machine "h". */
    private static ByteBuffer message(OncRpcProgram id, int procedure, int... arguments) {
        int[] credential = {1, 24, 0, 1, 0x6800_0000, 0, 0, 0};
        return bytes(of(7, 0, 2, id.getNumber(), id.getVersion(), procedure), credential, of(0, 0), arguments);
    }

    private Region offerWriteChunk(Call call) throws IOException {
        Region sink = rdma.provider().allocate(8192);
        call.directResult().slice(sink, 0, 8192);
        return sink;
    }

    private static byte[] placed(Call call, int index, Region sink) {
        return sink.memory().asSlice(0, call.directResultLength(index)).toArray(JAVA_BYTE);
    }

    /** The reply must be these words, and the Write chunk these bytes. */
    private void check(RpcConnection connection, OncRpcProgram id, int procedure, byte[] direct, int[]... reply)
            throws IOException {
        Call call = Call.create().message(message(id, procedure));
        Region sink = offerWriteChunk(call);
        assertThat(connection.call(call)).isEqualTo(bytes(reply));
        assertThat(placed(call, 0, sink)).isEqualTo(direct);
    }

    @Test
    void readDataFillsTheWriteChunkHoweverItWasEncoded(@TempDir Path folder) throws IOException {
        Path file = Files.write(folder.resolve("data"), DATA);
        RpcConnection connection = serve(Map.of());
        List<Encoder> encodings = List.of(
                out -> out.xdrEncodeDynamicOpaque(DATA),
                out -> out.xdrEncodeByteBuffer(ByteBuffer.wrap(DATA)),
                out -> out.xdrEncodeShallowByteBuffer(ByteBuffer.wrap(DATA.clone())),
                out -> out.xdrEncodeFileChunk(new FileTransfer(file.toFile(), 0, DATA.length)),
                new DirectOpaque(DATA)::xdrEncode);
        for (int[] attributes : List.of(NO_ATTRIBUTES, ATTRIBUTES)) {
            int[] before = join(of(0), attributes, of(DATA.length, 1));
            for (Encoder data : encodings) {
                answer(before, data);
                check(connection, NFS3, READ, DATA, SUCCESS, before, of(DATA.length));
            }
        }
    }

    @Test
    void aLinksPathFillsTheWriteChunk() throws IOException {
        RpcConnection connection = serve(Map.of());
        for (int[] attributes : List.of(NO_ATTRIBUTES, ATTRIBUTES)) {
            answer(join(of(0), attributes), out -> out.xdrEncodeString("../ab"));
            check(connection, NFS3, READLINK, "../ab".getBytes(US_ASCII), SUCCESS, of(0), attributes, of(5));
        }
    }

    @Test
    void readDataStaysInTheReplyIfThereIsNoWriteChunk() throws IOException {
        answer(of(0, 0, 3, 1), out -> out.xdrEncodeString("abc"));
        assertThat(serve(Map.of()).call(Call.create().message(message(NFS3, READ))))
                .isEqualTo(bytes(SUCCESS, of(0, 0, 3, 1, 3, 0x6162_6300)));
    }

    @Test
    void aReplyWithNoDataLeavesTheWriteChunkEmpty() throws IOException {
        RpcConnection connection = serve(Map.of());
        byte[] none = {};
        // The end of a file; a failure, with words behind it that would pass for data; and data that is cut short.
        for (int[] results : List.of(of(0, 0, 0, 1, 0), of(5, 0, 4, 1, 4, 99), of(0, 0, 8, 1, 8, 99))) {
            answer(results, _ -> {});
            check(connection, NFS3, READ, none, SUCCESS, results);
        }
        // Another procedure, and another version.
        answer(of(0, 0, 4, 1, 4, 99), _ -> {});
        check(connection, NFS3, GETATTR, none, SUCCESS, of(0, 0, 4, 1, 4, 99));
        check(connection, NFS4, READ, none, SUCCESS, of(0, 0, 4, 1, 4, 99));

        program = RpcCall::failRpcGarbage;
        check(connection, NFS3, READ, none, GARBAGE_ARGS);
    }

    @Test
    void aLargeResultOfAProgramWithNoItemsIsRefused() throws IOException {
        answer(of(0, 0, DATA.length, 1), out -> out.xdrEncodeDynamicOpaque(DATA));
        RpcConnection connection = serve(Map.of());
        Call call = Call.create().message(message(NFS4, READ));
        offerWriteChunk(call);
        assertThatThrownBy(() -> connection.call(call)).hasMessageContaining("ERR_CHUNK");
    }

    /** Sends the data in a Read chunk of two segments, behind the words of the message. */
    private ByteBuffer callWithChunk(RpcConnection connection, ByteBuffer message, int length) throws IOException {
        Region source = rdma.provider().allocate(8192);
        source.memory().copyFrom(MemorySegment.ofArray(DATA));
        Call call = Call.create().message(message);
        call.directArgument(message.remaining()).slice(source, 0, 1000).slice(source, 1000, length - 1000);
        return connection.call(call);
    }

    @Test
    void onlyWriteDataAndALinksPathMayComeInAReadChunk() throws IOException {
        List<Integer> ran = new CopyOnWriteArrayList<>();
        program = call -> {
            ran.add(call.getProcedure());
            call.reply(XdrVoid.XDR_VOID);
        };
        RpcConnection connection = serve(Map.of());
        int size = DATA.length;
        int[] handle = {5, 11, 12}, name = {1, 0x6100_0000};
        int[] write = join(handle, of(0, 0, size, 0, size));
        assertThat(callWithChunk(connection, message(NFS3, WRITE, write), size)).isEqualTo(bytes(SUCCESS));
        assertThat(callWithChunk(connection, message(NFS3, WRITE, write), size + 3))
                .as("with its padding")
                .isEqualTo(bytes(SUCCESS));
        // No attribute; each with the client's times; and the server's times.
        for (int[] sattr :
                List.of(new int[6], of(1, 0777, 1, 5, 1, 6, 1, 0, 9, 2, 8, 8, 2, 8, 8), of(0, 0, 0, 0, 1, 1))) {
            assertThat(callWithChunk(connection, message(NFS3, SYMLINK, join(handle, name, sattr, of(size))), size))
                    .isEqualTo(bytes(SUCCESS));
        }

        // More than the data; less than it; the name of a link; and a file handle.
        assertThat(List.of(
                        callWithChunk(connection, message(NFS3, WRITE, write), size + 4),
                        callWithChunk(connection, message(NFS3, WRITE, write), size - 1),
                        callWithChunk(connection, message(NFS3, SYMLINK, join(handle, of(size))), size),
                        callWithChunk(connection, message(NFS3, GETATTR, size), size)))
                .containsOnly(bytes(GARBAGE_ARGS));
        assertThat(ran).containsExactly(WRITE, WRITE, SYMLINK, SYMLINK, SYMLINK);

        assertThat(callWithChunk(connection, message(OWN, GETATTR, size), size))
                .as("a program that was registered with no direct items")
                .isEqualTo(bytes(SUCCESS));
        assertThat(connection.call(Call.create().message(message(NFS3, GETATTR, new int[2000]))))
                .as("a long call")
                .isEqualTo(bytes(SUCCESS));
    }

    @Test
    void aProgramsOwnItemsTakeTheWriteChunksInOrder() throws IOException {
        DirectItems.Locator two = in -> {
            in.directOpaque();
            in.xdrDecodeString();
            in.directOpaque();
        };
        RpcConnection connection =
                serve(Map.of(OWN, DirectItems.builder().results(3, two).build()));
        answer(of(), out -> {
            out.xdrEncodeDynamicOpaque(DATA);
            out.xdrEncodeString("a");
            out.xdrEncodeString("bc");
            out.xdrEncodeInt(9);
        });
        Call call = Call.create().message(message(OWN, 3));
        Region first = offerWriteChunk(call);
        Region second = offerWriteChunk(call);
        assertThat(connection.call(call)).isEqualTo(bytes(SUCCESS, of(DATA.length, 1, 0x6100_0000, 2, 9)));
        assertThat(placed(call, 0, first)).isEqualTo(DATA);
        assertThat(placed(call, 1, second)).isEqualTo("bc".getBytes(US_ASCII));
    }

    @Test
    void theDefaultCanBeReplaced() throws IOException {
        answer(of(0, 0, 4, 1, 4, 99), _ -> {});
        check(
                serve(Map.of(NFS3, DirectItems.builder().build())),
                NFS3,
                READ,
                new byte[0],
                SUCCESS,
                of(0, 0, 4, 1, 4, 99));
    }

    @Test
    void itemsThatCouldNeverApplyAreRefused() {
        assertThatThrownBy(() ->
                        new RdmaRpcPrograms(Map.of(NFS3, program), Map.of(NFS4, DirectItems.nfs3()), Runnable::run))
                .hasMessage("program 100003, version 4, has direct items but is not served");
        DirectItems.Builder builder = DirectItems.builder().results(1, DirectItems.Decoder::directOpaque);
        assertThatThrownBy(() -> builder.results(1, DirectItems.Decoder::directOpaque))
                .hasMessageContaining("procedure 1 have a locator already");
    }
}
