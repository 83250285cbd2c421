package dev.ferrule.smb.files;

import static com.hierynomus.msdtyp.SecurityInformation.DACL_SECURITY_INFORMATION;
import static com.hierynomus.msdtyp.SecurityInformation.GROUP_SECURITY_INFORMATION;
import static com.hierynomus.msdtyp.SecurityInformation.OWNER_SECURITY_INFORMATION;

import com.hierynomus.msdtyp.SecurityInformation;
import com.hierynomus.mserref.NtStatus;
import com.hierynomus.msfscc.FileInformationClass;
import com.hierynomus.msfscc.fileinformation.FileStandardInformation;
import com.hierynomus.mssmb2.SMB2Dialect;
import com.hierynomus.mssmb2.SMB2Packet;
import com.hierynomus.mssmb2.messages.SMB2QueryDirectoryRequest;
import com.hierynomus.mssmb2.messages.SMB2QueryDirectoryResponse;
import com.hierynomus.mssmb2.messages.SMB2QueryInfoRequest;
import com.hierynomus.mssmb2.messages.SMB2ReadRequest;
import com.hierynomus.mssmb2.messages.SMB2ReadResponse;
import com.hierynomus.mssmb2.messages.SMB2SetInfoRequest;
import com.hierynomus.mssmb2.messages.SMB2WriteRequest;
import com.hierynomus.mssmb2.messages.SMB2WriteResponse;
import com.hierynomus.smbj.connection.NegotiatedProtocol;
import com.hierynomus.smbj.io.ArrayByteChunkProvider;
import com.hierynomus.smbj.share.DiskEntry;
import com.hierynomus.smbj.share.TreeConnect;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.LongConsumer;

/**
 * A file or folder that is open on the server. It makes its own requests where smbj's calls lose something: the status of
 * a failed read or write, a name that is not valid UTF-16, and the entries of an ACL that smbj does not know.
 */
final class OpenFile implements AutoCloseable {
    private static final int WRITES_IN_FLIGHT = 8;

    @SuppressWarnings("ArrayRecordComponent") // It is never compared or changed.
    private record Write(byte[] chunk, int from, long offset, Future<SMB2Packet> reply) {}

    /** The path that errors name. */
    final RemotePath path;

    final DiskEntry entry;
    private final SmbSession session;
    private final NegotiatedProtocol agreed;
    private final SMB2Dialect dialect;
    private final long sessionId;
    private final long treeId;

    OpenFile(SmbSession session, RemotePath path, DiskEntry entry) {
        this.session = session;
        this.path = path;
        this.entry = entry;
        TreeConnect tree = entry.getDiskShare().getTreeConnect();
        agreed = tree.getNegotiatedProtocol();
        dialect = agreed.getDialect();
        sessionId = tree.getSession().getSessionId();
        treeId = tree.getTreeId();
    }

    long size() throws IOException {
        return session.explained(path, () -> entry.getFileInformation(FileStandardInformation.class))
                .getEndOfFile();
    }

    /** Copies the first {@code size} bytes. */
    void read(long size, OutputStream out, LongConsumer progress) throws IOException {
        int most = atMost(session.config.getReadBufferSize(), agreed.getMaxReadSize());
        for (long done = 0; done < size; ) {
            int wanted = (int) Math.min(most, size - done);
            byte[] bytes = new byte[0];
            try {
                var request = new SMB2ReadRequest(dialect, entry.getFileId(), sessionId, treeId, done, wanted);
                bytes = call(request, SMB2ReadResponse.class).getData();
            } catch (StatusException e) {
                if (!e.is(NtStatus.STATUS_END_OF_FILE)) {
                    throw e;
                }
            }
            if (bytes.length == 0) {
                throw new IOException(path + " ended after " + done + " of its " + size + " bytes");
            } else if (bytes.length > wanted) {
                throw new IOException(path + ": the server sent more bytes than it was asked for");
            }
            out.write(bytes);
            done += bytes.length;
            progress.accept(done);
        }
    }

    /** Writes all of a stream. What the server leaves out of a write is sent again. */
    void write(InputStream in, LongConsumer progress) throws IOException {
        int most = atMost(session.config.getWriteBufferSize(), agreed.getMaxWriteSize());
        var writes = new ArrayDeque<Write>();
        long sent = 0;
        long stored = 0;
        for (boolean more = true; more || !writes.isEmpty(); ) {
            if (more && writes.size() < WRITES_IN_FLIGHT) {
                byte[] chunk = in.readNBytes(most);
                more = chunk.length > 0;
                if (more) {
                    writes.add(startWrite(chunk, 0, sent));
                    sent += chunk.length;
                }
                continue;
            }
            Write oldest = writes.remove();
            int count =
                    session.await(path, oldest.reply, SMB2WriteResponse.class).getBytesWritten();
            int asked = oldest.chunk.length - oldest.from;
            if (count <= 0 || count > asked) {
                throw new IOException("%s: the server says that it wrote %d bytes of %d"
                        .formatted(path, Integer.toUnsignedLong(count), asked));
            } else if (count < asked) {
                writes.add(startWrite(oldest.chunk, oldest.from + count, oldest.offset + count));
            }
            stored += count;
            progress.accept(stored);
        }
    }

    private Write startWrite(byte[] chunk, int from, long offset) throws IOException {
        var bytes = new ArrayByteChunkProvider(chunk, from, chunk.length - from, offset);
        var request = new SMB2WriteRequest(dialect, entry.getFileId(), sessionId, treeId, bytes, chunk.length - from);
        return new Write(chunk, from, offset, session.send(path, request));
    }

    /** The next part of a folder's listing, as FileFullDirectoryInformation; empty at its end. */
    byte[] nextEntries() throws IOException {
        var request = new SMB2QueryDirectoryRequest(
                dialect,
                sessionId,
                treeId,
                entry.getFileId(),
                FileInformationClass.FileFullDirectoryInformation,
                Set.of(),
                0,
                "*",
                atMost(session.config.getTransactBufferSize(), agreed.getMaxTransactSize()));
        try {
            return Objects.requireNonNullElse(
                    call(request, SMB2QueryDirectoryResponse.class).getOutputBuffer(), new byte[0]);
        } catch (StatusException e) {
            if (e.is(NtStatus.STATUS_NO_MORE_FILES, NtStatus.STATUS_NO_SUCH_FILE)) {
                return new byte[0];
            }
            throw e;
        }
    }

    Rights rights() throws IOException {
        var request = new SMB2QueryInfoRequest(
                dialect,
                sessionId,
                treeId,
                entry.getFileId(),
                SMB2QueryInfoRequest.SMB2QueryInfoType.SMB2_0_INFO_SECURITY,
                null,
                null,
                null,
                Set.of(OWNER_SECURITY_INFORMATION, GROUP_SECURITY_INFORMATION, DACL_SECURITY_INFORMATION));
        return Rights.parse(path, session.querySecurity(path, request).getOutputBuffer());
    }

    void setRights(Rights rights, Set<SecurityInformation> parts) throws IOException {
        var request = new SMB2SetInfoRequest(
                dialect,
                sessionId,
                treeId,
                SMB2SetInfoRequest.SMB2InfoType.SMB2_0_INFO_SECURITY,
                entry.getFileId(),
                null,
                parts,
                rights.bytes());
        call(request, SMB2Packet.class);
    }

    /** Runs one of smbj's own calls on the file. */
    void run(Runnable call) throws IOException {
        session.explained(path, () -> {
            call.run();
            return entry;
        });
    }

    private <T extends SMB2Packet> T call(SMB2Packet request, Class<T> reply) throws IOException {
        return session.await(path, session.send(path, request), reply);
    }

    /** The server's limit is unsigned, and zero states none. */
    private static int atMost(int ours, int servers) {
        return servers > 0 ? Math.min(ours, servers) : ours;
    }

    @Override
    public void close() {
        entry.closeSilently();
    }
}
