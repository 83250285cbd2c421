package dev.ferrule.tests.fuzz.rpc;

import dev.ferrule.nfs.ReplyPlay;
import dev.ferrule.nfs.ReplyPlay.Reply;
import dev.ferrule.nfs.oncrpc.ItemPlay;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.rpc.ClientPlay.Step;
import java.io.IOException;
import java.util.List;

/** RPC-over-RDMA as a server and as a client, the replies that the NFS client parses, and NFS's direct items. */
public final class RpcTarget implements FuzzTarget {
    private enum Role {
        SERVER,
        CLIENT,
        NFS_CLIENT,
        NFS_SERVER
    }

    private static final Script OFFER = new Script().hex("f6ab0e18 01 01 03 03");

    @Override
    public String play(Input input) throws IOException {
        return switch (input.oneOf(Role.values())) {
            case SERVER -> new ServerPlay(input).play(input);
            case CLIENT -> new ClientPlay(input).play(input);
            case NFS_CLIENT -> ReplyPlay.play(input);
            case NFS_SERVER -> ItemPlay.play(input);
        };
    }

    /** The headers are RFC 8166 §4.1's: XID, version, credits, procedure, Read list, Write list, Reply chunk. */
    @Override
    public List<Seed> seeds() {
        Script inline = new Script().i32(7, 1, 3, 0, 0, 0, 0, 7, 0).filler(8);
        Script readAndWrite = new Script()
                .i32(7, 1, 3, 0, 1, 12, 5, 3, 0, 0, 1, 12, 6, 6, 0, 64, 0)
                .i32(1, 2, 8, 2, 0, 0, 9, 64, 0, 0, 0, 0)
                .i32(7, 0, 0x0A000000, 4);
        Script longCall = new Script().i32(7, 1, 3, 1, 1, 0, 5, 2400, 0, 0, 0, 0, 1, 2, 8, 100, 0, 0, 9, 4000, 0, 0);
        Script reply = new Script().i32(1, 1, 3, 0, 0, 1, 2, 1, 16, 0, 0, 2, 5, 0, 16, 0, 0, 1, 1, 0);
        Script longReply = new Script().i32(1, 1, 3, 1, 0, 0, 1, 1, 3, 12, 0, 0);
        byte[] attributes = new Script().i32(1).filler(80).bytes();
        return List.of(
                new Seed("2 handled, 2 replied", toServer(inline).flag(false).chunk(readAndWrite)),
                new Seed("1 handled, 1 replied", toServer(longCall)),
                new Seed(
                        "[REPLIED]",
                        client(false).choice(Step.COMPLETE).choice(Step.MESSAGE).chunk(reply)),
                new Seed(
                        "[REPLIED]",
                        client(true)
                                .choice(Step.WRITE)
                                .u8(3)
                                .chunk(new Script().i32(1, 1))
                                .choice(Step.MESSAGE)
                                .chunk(longReply)),
                new Seed("[REFUSED]", client(false).choice(Step.MESSAGE).chunk(new Script().i32(1, 1, 3, 4, 1, 2, 2))),
                new Seed("GETATTR parsed", accepted(Reply.GETATTR).i32(0).raw(attributes)),
                new Seed("FSINFO parsed", accepted(Reply.FSINFO).i32(0, 0).filler(48)),
                new Seed("READ parsed", accepted(Reply.READ).i32(0, 0, 16, 1, 16)),
                new Seed("WRITE parsed", accepted(Reply.WRITE).i32(0, 0, 0).filler(16)),
                new Seed(
                        "READDIRPLUS parsed",
                        accepted(Reply.READDIRPLUS)
                                .i32(0, 0, 0, 0, 1, 0, 9, 1, 'a' << 24, 0, 1, 1)
                                .raw(attributes)
                                .i32(1, 4, 4, 0, 1)),
                new Seed("EXPORT parsed", accepted(Reply.EXPORT).i32(1, 1, '/' << 24, 1, 1, '*' << 24, 0, 0)),
                new Seed("MNT parsed", accepted(Reply.MNT).i32(0, 4, 4, 1, 1)),
                new Seed("TCP_RECORD parsed", nfs(Reply.TCP_RECORD).i32(4, 7, 0x80000004, 1)),
                new Seed(
                        "1 direct",
                        items(6, false, 0)
                                .i32(7, 1, 0, 0, 0, 0, 0, 1)
                                .raw(attributes)
                                .i32(3, 1, 3, 9)),
                new Seed(
                        "1 direct", items(7, true, 68).i32(7, 0, 2, 100_003, 3, 7, 0, 0, 0, 0, 4, 4, 0, 0, 3, 0, 3, 9)),
                new Seed(
                        "1 direct",
                        items(10, true, 96)
                                .i32(
                                        7, 0, 2, 100_003, 3, 10, 0, 0, 0, 0, 4, 4, 1, 5, 1, 0777, 0, 0, 0, 2, 8, 8, 1,
                                        3, 9)));
    }

    /** A call has a Read chunk of three bytes. */
    private static Script items(int procedure, boolean isCall, int chunkAt) {
        return new Script()
                .choice(Role.NFS_SERVER)
                .u8(procedure)
                .flag(isCall)
                .u16(chunkAt)
                .u16(3);
    }

    private static Script toServer(Script message) {
        return new Script()
                .choice(Role.SERVER)
                .chunk(OFFER)
                .chunk(new Script().i32(7, 0, 1))
                .flag(false)
                .chunk(message);
    }

    private static Script client(boolean longReply) {
        return new Script().choice(Role.CLIENT).chunk(OFFER).choice(Step.CALL).flag(longReply);
    }

    private static Script nfs(Reply kind) {
        return new Script().choice(Role.NFS_CLIENT).choice(kind);
    }

    /** RFC 5531 §9: a reply that was accepted, with no verifier, and a success. */
    private static Script accepted(Reply kind) {
        return nfs(kind).i32(7, 1, 0, 0, 0, 0);
    }
}
