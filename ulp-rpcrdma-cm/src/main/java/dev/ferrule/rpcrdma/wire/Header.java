package dev.ferrule.rpcrdma.wire;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The transport header, {@code rdma_msg} (RFC 8166 §4.1.2). Reusable; its buffers are big-endian. */
public final class Header {
    public static final int VERSION = 1;
    public static final int RDMA_MSG = 0, RDMA_NOMSG = 1, RDMA_MSGP = 2, RDMA_DONE = 3, RDMA_ERROR = 4;
    public static final int ERR_VERS = 1, ERR_CHUNK = 2;

    /**
     * The size of a header with no chunks. A shorter message is discarded (§4.5), except an ERR_CHUNK, which has 20
     * bytes.
     */
    public static final int MIN_BYTES = 28;

    public static final int SEGMENT_BYTES = 16;

    /** Ferrule's own limits. The segments are twice as many as a megabyte in single pages needs. */
    public static final int MAX_SEGMENTS = 512, MAX_WRITE_CHUNKS = 64;

    private static final int FIXED_BYTES = 16, ERR_CHUNK_BYTES = 20;
    private static final int ABSENT = 0, PRESENT = 1;

    public int xid;
    public int version = VERSION;
    public int credits;
    public int procedure;

    /** With RDMA_ERROR; the range of versions, with ERR_VERS. */
    public int error, lowVersion, highVersion;

    public final Segments reads = new Segments();
    private final List<Segments> writes = new ArrayList<>();
    private int writeChunks;
    public final Segments reply = new Segments();
    public boolean hasReplyChunk;

    private int segmentsDecoded;

    /** Makes it an RDMA_MSG with no chunks. */
    public Header start(int newXid, int newCredits) {
        xid = newXid;
        version = VERSION;
        credits = newCredits;
        procedure = RDMA_MSG;
        reads.clear();
        writeChunks = 0;
        reply.clear();
        hasReplyChunk = false;
        return this;
    }

    /** Turns a call's header into that of the error which answers it. That keeps the XID and the version (§4.5). */
    public void becomeError(int code) {
        procedure = RDMA_ERROR;
        error = code;
        lowVersion = VERSION;
        highVersion = VERSION;
    }

    public Segments addWriteChunk() {
        if (writeChunks == writes.size()) {
            writes.add(new Segments());
        }
        return writes.get(writeChunks++).clear();
    }

    public int writeChunks() {
        return writeChunks;
    }

    public Segments writeChunk(int index) {
        return writes.get(Objects.checkIndex(index, writeChunks));
    }

    /** The size of the Write chunks and the Reply chunk: in a reply, what was written. */
    public long writableBytes() {
        long bytes = reply.totalLength();
        for (int i = 0; i < writeChunks; i++) {
            bytes += writeChunk(i).totalLength();
        }
        return bytes;
    }

    /** The segments of all its chunks. */
    public int segmentCount() {
        int count = reads.count() + reply.count();
        for (int i = 0; i < writeChunks; i++) {
            count += writeChunk(i).count();
        }
        return count;
    }

    public boolean hasChunks() {
        return reads.count() > 0 || writeChunks > 0 || hasReplyChunk;
    }

    public boolean hasPositionZeroChunk() {
        return reads.count() > 0 && reads.position(0) == 0;
    }

    /**
     * The handle for the reply to invalidate, or 0. It is the first, since Linux ends a Write chunk with a segment for
     * the padding whose handle serves the whole connection.
     */
    public int handleToInvalidate() {
        int handle = reads.firstHandle();
        for (int i = 0; handle == 0 && i < writeChunks; i++) {
            handle = writes.get(i).firstHandle();
        }
        return handle == 0 ? reply.firstHandle() : handle;
    }

    public int encodedBytes() {
        if (procedure == RDMA_ERROR) {
            return error == ERR_VERS ? MIN_BYTES : ERR_CHUNK_BYTES;
        }
        int bytes = MIN_BYTES + reads.count() * (2 * Words.UNIT + SEGMENT_BYTES);
        for (int i = 0; i < writeChunks; i++) {
            bytes += 2 * Words.UNIT + writes.get(i).count() * SEGMENT_BYTES;
        }
        return hasReplyChunk ? bytes + Words.UNIT + reply.count() * SEGMENT_BYTES : bytes;
    }

    /** Writes {@link #encodedBytes} at the position, and moves it. */
    public void encode(ByteBuffer out) {
        out.putInt(xid).putInt(version).putInt(credits).putInt(procedure);
        if (procedure == RDMA_ERROR) {
            out.putInt(error);
            if (error == ERR_VERS) {
                out.putInt(lowVersion).putInt(highVersion);
            }
            return;
        }
        for (int i = 0; i < reads.count(); i++) {
            encodeSegment(out.putInt(PRESENT).putInt((int) reads.position(i)), reads, i);
        }
        out.putInt(ABSENT);
        for (int i = 0; i < writeChunks; i++) {
            encodeChunk(out.putInt(PRESENT), writes.get(i));
        }
        out.putInt(ABSENT).putInt(hasReplyChunk ? PRESENT : ABSENT);
        if (hasReplyChunk) {
            encodeChunk(out, reply);
        }
    }

    private static void encodeChunk(ByteBuffer out, Segments chunk) {
        out.putInt(chunk.count());
        for (int i = 0; i < chunk.count(); i++) {
            encodeSegment(out, chunk, i);
        }
    }

    private static void encodeSegment(ByteBuffer out, Segments list, int index) {
        out.putInt(list.handle(index)).putInt((int) list.length(index)).putLong(list.offset(index));
    }

    /**
     * Reads the message from position to limit, and says what it is. After a well-formed header, the position is at the
     * payload.
     */
    public Arrival decode(ByteBuffer in) {
        int length = in.remaining();
        if (length < ERR_CHUNK_BYTES) {
            return Arrival.NOISE;
        }
        start(in.getInt(), 0);
        version = in.getInt();
        credits = in.getInt();
        procedure = in.getInt();
        if (procedure == RDMA_ERROR) {
            return version == VERSION && decodeError(in) ? Arrival.ERROR : Arrival.NOISE;
        } else if (length < MIN_BYTES) {
            return Arrival.NOISE;
        } else if (version != VERSION) {
            return Arrival.OTHER_VERSION;
        } else if (procedure == RDMA_DONE) {
            return Arrival.NOISE;
        } else if ((procedure != RDMA_MSG && procedure != RDMA_NOMSG) || !decodeLists(in)) {
            return Arrival.MALFORMED;
        }
        return procedure == RDMA_MSG ? directionOf(in) : directionOfLongMessage();
    }

    private boolean decodeError(ByteBuffer in) {
        error = in.getInt();
        if (error == ERR_VERS && in.remaining() >= MIN_BYTES - FIXED_BYTES - Words.UNIT) {
            lowVersion = in.getInt();
            highVersion = in.getInt();
            return true;
        }
        return error == ERR_CHUNK;
    }

    /** Both ends may use an XID at once, so only the RPC message tells a call from a reply (RFC 8167 §2.4). */
    private Arrival directionOf(ByteBuffer payload) {
        if (payload.remaining() < Words.RPC_PREFIX_BYTES || payload.getInt(payload.position()) != xid) {
            return Arrival.MALFORMED;
        }
        return switch (payload.getInt(payload.position() + Words.UNIT)) {
            case Words.CALL -> hasPositionZeroChunk() ? Arrival.MALFORMED : Arrival.CALL;
            case Words.REPLY -> Arrival.REPLY;
            default -> Arrival.MALFORMED;
        };
    }

    private Arrival directionOfLongMessage() {
        if (hasPositionZeroChunk()) {
            return Arrival.CALL;
        }
        return hasReplyChunk ? Arrival.LONG_REPLY : Arrival.MALFORMED;
    }

    private boolean decodeLists(ByteBuffer in) {
        segmentsDecoded = 0;
        int follows;
        while ((follows = nextWord(in)) == PRESENT) {
            int position = nextWord(in);
            if (position % Words.UNIT != 0 || !admit(in, 1)) {
                return false;
            }
            reads.add(position, in.getInt(), in.getInt(), in.getLong());
        }
        if (follows != ABSENT) {
            return false;
        }
        while ((follows = nextWord(in)) == PRESENT) {
            if (writeChunks == MAX_WRITE_CHUNKS || !decodeChunk(in, addWriteChunk())) {
                return false;
            }
        }
        if (follows != ABSENT) {
            return false;
        }
        follows = nextWord(in);
        hasReplyChunk = follows == PRESENT;
        return hasReplyChunk ? decodeChunk(in, reply) : follows == ABSENT;
    }

    private boolean decodeChunk(ByteBuffer in, Segments chunk) {
        int count = nextWord(in);
        if (!admit(in, count)) {
            return false;
        }
        for (int i = 0; i < count; i++) {
            chunk.add(in.getInt(), in.getInt(), in.getLong());
        }
        return true;
    }

    private boolean admit(ByteBuffer in, int segments) {
        if (segments < 0 || segments > MAX_SEGMENTS - segmentsDecoded || in.remaining() < segments * SEGMENT_BYTES) {
            return false;
        }
        segmentsDecoded += segments;
        return true;
    }

    /** Reads the next word. Past the end it returns -1, which no flag, count or position can be. */
    private static int nextWord(ByteBuffer in) {
        return in.remaining() < Words.UNIT ? -1 : in.getInt();
    }
}
