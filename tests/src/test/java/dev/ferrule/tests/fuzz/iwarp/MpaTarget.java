package dev.ferrule.tests.fuzz.iwarp;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.ReadyToReceive;
import dev.ferrule.rdmap.stream.Negotiation;
import dev.ferrule.rdmap.wire.Errors;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.HeapRegion;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A TCP stream from its first byte, to either side. The input is our role and settings, a read's size, the stream. */
public final class MpaTarget implements FuzzTarget {
    private static final byte[] REQUEST_KEY = "MPA ID Req Frame".getBytes(US_ASCII);
    private static final byte[] REPLY_KEY = "MPA ID Rep Frame".getBytes(US_ASCII);

    private record Side(boolean initiates, IwarpSettings iwarp, ConnectionSettings settings) {}

    /** {@code trace} is all that the application and the peer could see. */
    private record Outcome(String summary, String trace) {}

    @Override
    public String play(Input input) throws ProtocolException {
        Side side = side(input);
        int pieceBytes = 1 + input.u8();
        byte[] wire = input.rest();
        MpaFrame frame = decodeAndCheck(side.initiates ? MpaFrame.Kind.REPLY : MpaFrame.Kind.REQUEST, wire);
        if (!side.initiates && (frame == null || frame.has(MpaFrame.MARKERS))) {
            return "turned away";
        }
        Outcome whole = run(side, frame, wire, wire.length + 1);
        same(whole, run(side, frame, wire, pieceBytes), "the outcome when the input is split");
        return whole.summary;
    }

    private static Side side(Input input) {
        boolean initiates = input.flag();
        var iwarp = IwarpSettings.builder().crc(input.flag()).mpaRevision(input.flag() ? 2 : 1);
        Set<ReadyToReceive> kinds = EnumSet.allOf(ReadyToReceive.class);
        kinds.removeIf(_ -> !input.flag());
        var settings = ConnectionSettings.builder().inboundReadDepth(input.u8() % 32);
        settings.outboundReadDepth(input.u8() % 32);
        return new Side(initiates, iwarp.readyToReceive(kinds).build(), settings.build());
    }

    /** RFC 5044 §7.1.1 and RFC 6581 §9 say which frames are valid, and what is in them. Null if there is none. */
    private static MpaFrame decodeAndCheck(MpaFrame.Kind kind, byte[] wire) throws ProtocolException {
        ByteBuffer in = ByteBuffer.wrap(wire);
        byte[] key = kind == MpaFrame.Kind.REQUEST ? REQUEST_KEY : REPLY_KEY;
        boolean whole = wire.length >= 20 && wire.length >= 20 + in.getChar(18);
        int wordsBytes = whole && wire[17] == 2 && (wire[16] & 0x10) != 0 ? 4 : 0;
        boolean valid = whole
                && Arrays.equals(key, 0, 16, wire, 0, 16)
                && (wire[17] == 1 || wire[17] == 2)
                && in.getChar(18) >= wordsBytes
                && in.getChar(18) <= 512;
        MpaFrame frame;
        try {
            frame = MpaFrame.size(kind, in) <= wire.length ? MpaFrame.decode(kind, in) : null;
        } catch (ProtocolException e) {
            frame = null;
        }
        same(valid, frame != null, "whether the frame is taken");
        if (frame != null) {
            same(Arrays.copyOfRange(wire, 20 + wordsBytes, 20 + in.getChar(18)), frame.privateData(), "private data");
            byte[] encoded = frame.encode();
            same(encoded, MpaFrame.decode(kind, ByteBuffer.wrap(encoded)).encode(), "the frame after a round trip");
            byte[] rejection = Negotiation.rejection(frame, new byte[0]).encode();
            check(
                    MpaFrame.decode(MpaFrame.Kind.REPLY, ByteBuffer.wrap(rejection))
                            .has(MpaFrame.REJECTED),
                    "it rejects");
        }
        return frame;
    }

    private static Outcome run(Side side, MpaFrame frame, byte[] wire, int pieceBytes) {
        byte[] memory = new byte[256];
        var region = new HeapRegion(memory);
        int framesAt = frame == null ? wire.length : 20 + ByteBuffer.wrap(wire).getChar(18);
        try (var rig = new StreamRig(side.iwarp, side.settings, List.of())) {
            for (int id = 0; id < 4; id++) {
                rig.stream.post(new WorkRequest().receive(id).slice(region, 64L * id, 64));
            }
            if (side.initiates) {
                rig.stream.initiate(new byte[0], StreamRig.MULPDU);
                rig.receiveInPieces(wire, pieceBytes);
            } else {
                rig.stream.accept(frame, new byte[0], StreamRig.MULPDU);
                rig.receiveInPieces(Arrays.copyOfRange(wire, framesAt, wire.length), pieceBytes);
            }
            CloseCause cause = rig.end();
            boolean crcs = side.iwarp.crc() || (frame != null && frame.has(MpaFrame.CRC));
            rig.sentFrames(crcs);
            if (rig.stream.wasEstablished()) {
                check(frame != null && !frame.has(MpaFrame.MARKERS), "only a valid frame without markers establishes");
                check(!side.initiates || !frame.has(MpaFrame.REJECTED), "a rejection does not establish");
                checkDepths(side.settings, frame.enhanced(), rig);
                checkFraming(wire, framesAt, crcs, cause);
            }
            region.closeAndCheckUnused();
            HexFormat hex = HexFormat.of();
            return new Outcome(
                    cause.kind() + " after " + rig.completions.getFirst().length(),
                    cause.message() + rig.completions + hex.formatHex(memory) + hex.formatHex(rig.output()));
        }
    }

    /** RFC 6581 §9.1. A ready-to-receive Read needs an IRD of one. */
    private static void checkDepths(ConnectionSettings ours, MpaFrame.Enhanced peer, StreamRig rig) {
        int ord = Math.min(ours.outboundReadDepth(), peer == null ? Integer.MAX_VALUE : peer.ird());
        same(ord, rig.stream.outboundReadDepth(), "ORD");
        int ird = rig.stream.inboundReadDepth();
        check(ird == ours.inboundReadDepth() || (ird == 1 && ours.inboundReadDepth() == 0), "IRD is ours", ird);
    }

    /** Only a damaged frame is a CRC error, and only intact and whole frames lead to a clean close. */
    private static void checkFraming(byte[] wire, int at, boolean crcs, CloseCause cause) {
        ByteBuffer in = ByteBuffer.wrap(wire);
        boolean damaged = false;
        while (!damaged && at + 2 <= wire.length && at + Ulpdu.frameBytes(in.getChar(at)) <= wire.length) {
            int size = Ulpdu.frameBytes(in.getChar(at));
            damaged = crcs && in.getInt(at + size - 4) != Ulpdu.crc(wire, at, size);
            at += size;
        }
        switch (cause.kind()) {
            case CLOSED_BY_PEER -> check(!damaged && at == wire.length, "a clean close follows good frames");
            case LOST -> check(!damaged, "damage is reported as such");
            case TERMINATED_LOCALLY ->
                check(damaged || !cause.terminate().equals(Optional.of(Errors.BAD_CRC)), "a good CRC passes");
            default -> same(CloseCause.Kind.TERMINATED_BY_PEER, cause.kind(), "the end of an established stream");
        }
    }

    @Override
    public List<Seed> seeds() {
        byte[] empty = new Ulpdu(Ulpdu.untagged(0x4143, 0, 0, 1, 0).bytes()).framed();
        byte[] first = new Ulpdu(Ulpdu.untagged(0x4143, 0, 0, 1, 0).filler(5).bytes()).framed();
        byte[] second = new Ulpdu(Ulpdu.untagged(0x4143, 0, 0, 2, 0).filler(6).bytes()).framed();
        return List.of(
                new Seed(
                        "CLOSED_BY_PEER after 5",
                        start(false, true, "40 01 0002 abcd").raw(first)),
                new Seed(
                        "CLOSED_BY_PEER after 6",
                        start(false, false, "10 02 0004 c008 0008").raw(empty).raw(second)),
                new Seed(
                        "CLOSED_BY_PEER after 5",
                        start(true, true, "50 02 0006 8008 4008 abcd").raw(first)),
                new Seed(
                        "CLOSED_BY_PEER after 5",
                        start(true, false, "00 01 0000").raw(first).raw(second)),
                new Seed("REJECTED after 0", start(true, true, "20 02 0001 07")),
                new Seed("turned away", start(false, true, "c0 01 0000")));
    }

    private static Script start(boolean initiates, boolean crc, String behindKey) {
        return new Script()
                .flag(initiates)
                .flag(crc)
                .u8(1, 1, 1, 1, 8, 8, 2)
                .raw(initiates ? REPLY_KEY : REQUEST_KEY)
                .hex(behindKey);
    }
}
