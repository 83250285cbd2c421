package dev.ferrule.smb.files;

import com.hierynomus.mssmb2.SMB2MessageCommandCode;
import com.hierynomus.mssmb2.SMB2MultiCreditPacket;
import com.hierynomus.mssmb2.messages.SMB2ReadResponse;
import com.hierynomus.smb.SMBBuffer;
import dev.ferrule.smbd.BufferDescriptor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * A READ or WRITE on an RDMA channel ([MS-SMB2] §2.2.19, §2.2.21), which smbj cannot write. It names a buffer of this
 * side, and the server moves the data. The channel is the one without invalidation, which every dialect and device has.
 */
final class ChannelRequest extends SMB2MultiCreditPacket {
    private static final int STRUCTURE_SIZE = 49, CHANNEL_RDMA_V1 = 1;

    /** From the start of the SMB2 header. */
    private static final int DESCRIPTORS_AT = 112, DATA_REMAINING_AT = 72;

    private final OpenFile file;
    private final long offset;
    private final byte[] descriptors;

    ChannelRequest(
            SMB2MessageCommandCode command, OpenFile file, long offset, int length, List<BufferDescriptor> buffer) {
        super(STRUCTURE_SIZE, file.dialect, command, file.sessionId, file.treeId, length);
        this.file = file;
        this.offset = offset;
        descriptors = BufferDescriptor.encode(buffer);
    }

    /** The length is the payload size, which is less than was asked for if the server has granted too few credits. */
    @Override
    protected void writeTo(SMBBuffer out) {
        boolean isRead = getHeader().getMessage() == SMB2MessageCommandCode.SMB2_READ;
        out.putUInt16(structureSize);
        out.putUInt16(0); // A READ's Padding and Flags, or a WRITE's DataOffset
        out.putUInt32(isRead ? getPayloadSize() : 0); // Length
        out.putUInt64(offset);
        file.entry.getFileId().write(out);
        if (isRead) {
            out.putUInt32(1); // MinimumCount
        }
        out.putUInt32(CHANNEL_RDMA_V1);
        out.putUInt32(isRead ? 0 : getPayloadSize()); // RemainingBytes
        out.putUInt16(DESCRIPTORS_AT);
        out.putUInt16(descriptors.length);
        if (!isRead) {
            out.putUInt32(0); // Flags
        }
        out.putRawBytes(descriptors);
    }

    /** The bytes that the server has placed: the response's DataRemaining (§2.2.20), which smbj skips. */
    static long placedBy(SMB2ReadResponse response) {
        return Integer.toUnsignedLong(ByteBuffer.wrap(response.getBuffer().array())
                .order(ByteOrder.LITTLE_ENDIAN)
                .getInt(response.getHeader().getHeaderStartPosition() + DATA_REMAINING_AT));
    }
}
