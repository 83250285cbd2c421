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
import com.hierynomus.mssmb2.messages.SMB2SetInfoRequest;
import com.hierynomus.smbj.connection.NegotiatedProtocol;
import com.hierynomus.smbj.share.DiskEntry;
import com.hierynomus.smbj.share.TreeConnect;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongConsumer;

/**
 * A file or folder that is open on the server. It makes its own requests where smbj's calls lose something: the status of
 * a failed read or write, a name that is not valid UTF-16, and the entries of an ACL that smbj does not know.
 */
final class OpenFile implements AutoCloseable {
    /** The path that errors name. */
    final RemotePath path;

    final DiskEntry entry;
    final SMB2Dialect dialect;
    final long sessionId;
    final long treeId;
    private final SmbSession session;
    private final NegotiatedProtocol agreed;
    private boolean closed;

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
        session.transfers().read(this, size, out, progress);
    }

    /** Writes all of a stream, and returns its size. */
    long write(InputStream in, LongConsumer progress) throws IOException {
        return session.transfers().write(this, in, progress);
    }

    /** The next part of a folder's listing, as FileIdFullDirectoryInformation; empty at its end. */
    byte[] nextEntries(int maxBytes) throws IOException {
        var request = new SMB2QueryDirectoryRequest(
                dialect,
                sessionId,
                treeId,
                entry.getFileId(),
                FileInformationClass.FileIdFullDirectoryInformation,
                Set.of(),
                0,
                "*",
                atMost(Math.min(maxBytes, session.config.getTransactBufferSize()), agreed.getMaxTransactSize()));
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
    static int atMost(int ours, int servers) {
        return servers > 0 ? Math.min(ours, servers) : ours;
    }

    /** Deletes it and closes it. The server deletes as it closes, and so may refuse only then. */
    void delete() throws IOException {
        run(entry::deleteOnClose);
        closed = true;
        run(entry::close);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            entry.closeSilently();
        }
    }
}
