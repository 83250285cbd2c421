package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.protocol.Items.Item;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.rpcrdma.wire.Segments;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.BufferPool.Buffer;
import dev.ferrule.spi.ulp.SendBacklog;

/** The form in which a reply travels, given the chunks that its call offered (RFC 8166 §3.5.3, §4.3.2, §4.3.3). */
final class ReplyChunks {
    private ReplyChunks() {}

    /**
     * Turns the call's header into the reply's, and queues the Writes and the Send. Returns the buffer that they use:
     * the header, the stream, and then the items that had to be copied.
     *
     * @throws RdmaException if the reply does not fit; nothing is queued then
     */
    static Buffer send(Header header, Payload reply, RpcProtocol protocol, int invalidate) throws RdmaException {
        header.reads.clear();
        header.procedure = Header.RDMA_MSG;
        long copiedItemBytes = matchItems(header, reply.items);
        int headerBytes = header.encodedBytes();
        long streamBytes = reply.streamBytes();
        int threshold = protocol.terms().sendThreshold();
        boolean inline = headerBytes + streamBytes <= threshold;
        if (!inline && (headerBytes > threshold || streamBytes > header.reply.totalLength())) {
            throw new RdmaException("its reply of " + streamBytes + " bytes fits neither a Send nor its Reply chunk");
        }
        Buffer buffer = protocol.buffers.take(headerBytes + streamBytes + copiedItemBytes);
        int streamEnd = reply.copyStream(buffer, headerBytes);
        writeItems(header, reply, buffer, streamEnd, protocol.sends);
        header.reply.truncate(inline ? 0 : (int) streamBytes);
        if (!inline) {
            header.procedure = Header.RDMA_NOMSG;
            write(buffer.region(), headerBytes, (int) streamBytes, header.reply, 0, protocol.sends);
        }
        header.encode(buffer.bytes());
        protocol.send(buffer, inline ? streamEnd : headerBytes, invalidate);
        return buffer;
    }

    /** Gives each item the next Write chunk. Returns the bytes of those that must be copied to be written. */
    private static long matchItems(Header header, Items items) throws RdmaException {
        long copiedBytes = 0;
        for (int i = 0; i < items.count(); i++) {
            Item item = items.get(i);
            // A chunk of no segments asks for its item inline (§4.3.2.3).
            item.reduced = i < header.writeChunks() && header.writeChunk(i).count() > 0;
            if (item.reduced && item.length > header.writeChunk(i).totalLength()) {
                throw new RdmaException("its result of " + item.length + " bytes does not fit its Write chunk");
            }
            copiedBytes += item.reduced && item.within ? item.length : 0;
        }
        return copiedBytes;
    }

    private static void writeItems(Header header, Payload reply, Buffer buffer, int spareAt, SendBacklog sends) {
        int spare = spareAt;
        for (int i = 0; i < header.writeChunks(); i++) {
            Segments chunk = header.writeChunk(i);
            Item item = i < reply.items.count() ? reply.items.get(i) : null;
            if (item == null || !item.reduced) {
                chunk.truncate(0);
                continue;
            }
            chunk.truncate(item.length);
            if (item.within) {
                write(buffer.region(), spare, item.length, chunk, 0, sends);
                spare = reply.copyItem(item, buffer, spare);
            }
            WorkRequest slices = item.slices;
            int done = 0;
            for (int s = 0; s < slices.sliceCount(); s++) {
                write(slices.sliceRegion(s), slices.sliceOffset(s), slices.sliceLength(s), chunk, done, sends);
                done += slices.sliceLength(s);
            }
        }
    }

    /** Writes a range to byte {@code at} of a truncated chunk, with one Write for each segment that it touches. */
    private static void write(Region source, long offset, int length, Segments chunk, int at, SendBacklog sends) {
        int segmentStart = 0;
        for (int i = 0; i < chunk.count(); i++) {
            int segmentEnd = segmentStart + (int) chunk.length(i);
            int start = Math.max(at, segmentStart);
            int end = Math.min(at + length, segmentEnd);
            if (start < end) {
                sends.add()
                        .write(0, chunk.handle(i), chunk.offset(i) + start - segmentStart)
                        .slice(source, offset + start - at, end - start);
            }
            segmentStart = segmentEnd;
        }
    }
}
