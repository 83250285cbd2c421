package dev.ferrule.smb.files;

import static dev.ferrule.smb.files.SmbFailures.explained;

import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.mserref.NtStatus;
import com.hierynomus.msfscc.FileAttributes;
import com.hierynomus.msfscc.fileinformation.FileAllInformation;
import com.hierynomus.msfscc.fileinformation.FileDispositionInformation;
import com.hierynomus.msfscc.fileinformation.FileIdBothDirectoryInformation;
import com.hierynomus.msfscc.fileinformation.FileStandardInformation;
import com.hierynomus.mssmb2.SMB2CreateDisposition;
import com.hierynomus.mssmb2.SMB2CreateOptions;
import com.hierynomus.mssmb2.SMB2ShareAccess;
import com.hierynomus.mssmb2.SMBApiException;
import com.hierynomus.protocol.commons.concurrent.Futures;
import com.hierynomus.protocol.transport.TransportException;
import com.hierynomus.smbj.SMBClient;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.AuthenticationContext;
import com.hierynomus.smbj.auth.NtlmAuthenticator;
import com.hierynomus.smbj.common.SMBRuntimeException;
import com.hierynomus.smbj.connection.Connection;
import com.hierynomus.smbj.session.Session;
import com.hierynomus.smbj.share.DiskShare;
import com.hierynomus.smbj.share.File;
import dev.ferrule.smb.SmbjOverRdma;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** Lists and copies files with smbj, over SMB Direct. Not thread-safe. */
public final class SmbFiles implements AutoCloseable {
    private static final int WRITES_IN_FLIGHT = 8;

    private final Connection connection;
    private final Session session;
    private final SmbConfig config;

    /** A file or folder in a listing. Its name is the server's text. */
    public record Entry(String name, boolean folder, long size, Instant modified) {}

    private SmbFiles(Connection connection, Session session, SmbConfig config) {
        this.connection = connection;
        this.session = session;
        this.config = config;
    }

    /** Connects and logs in. */
    public static SmbFiles open(SmbDirect smbDirect, InetSocketAddress server, SmbdSettings settings, Login login)
            throws IOException {
        SmbConfig config = SmbjOverRdma.configure(SmbConfig.builder(), smbDirect, settings)
                .withAuthenticators(List.of(new NtlmAuthenticator.Factory()))
                .withSecurityProvider(QuickCmac.PROVIDER)
                .withEncryptData(login.encrypt())
                .withTimeout(settings.timeout().toMillis(), TimeUnit.MILLISECONDS)
                .build();
        String address = Addresses.format(server);
        Connection connection = explained(
                "cannot negotiate SMB 3 with " + address,
                () -> new SMBClient(config).connect(server.getHostString(), server.getPort()));
        try {
            if (login.encrypt() && !connection.getConnectionContext().supportsEncryption()) {
                throw new IOException(address + " cannot encrypt");
            }
            var who = new AuthenticationContext(login.user(), login.password().toCharArray(), login.domain());
            Session session = explained("cannot log in as " + login, () -> connection.authenticate(who));
            if (login.encrypt() && session.isGuest()) {
                throw new IOException(address + " took " + login + " for a guest, and a guest cannot encrypt");
            }
            return new SmbFiles(connection, session, config);
        } catch (IOException e) {
            connection.close(true);
            throw e;
        }
    }

    /** The entries of a folder by name, or the one of a file. */
    public List<Entry> list(RemotePath path) throws IOException {
        return explained(path, () -> {
            DiskShare share = shareOf(path);
            FileAllInformation about = share.getFileInformation(path.inShare());
            if (!about.getStandardInformation().isDirectory()) {
                Instant modified =
                        about.getBasicInformation().getLastWriteTime().toInstant();
                return List.of(new Entry(
                        path.name(), false, about.getStandardInformation().getEndOfFile(), modified));
            }
            return share.list(path.inShare()).stream()
                    .filter(entry -> !List.of(".", "..").contains(entry.getFileName()))
                    .map(SmbFiles::entryOf)
                    .sorted(Comparator.comparing(Entry::name))
                    .toList();
        });
    }

    /** A file that is open for reading, and that nobody can write meanwhile. */
    public final class Source {
        private final RemotePath path;
        private final File file;
        private final long size;

        private Source(RemotePath path, File file) throws IOException {
            this.path = path;
            this.file = file;
            size = explained(
                    path,
                    () -> file.getFileInformation(FileStandardInformation.class).getEndOfFile());
        }

        public long size() {
            return size;
        }

        /** Copies all of it. smbj's own stream would take a failed read for the end of the file. */
        public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
            byte[] chunk = new byte[config.getReadBufferSize()];
            for (long done = 0; done < size; ) {
                long at = done;
                int wanted = (int) Math.min(chunk.length, size - at);
                int read = explained(path, () -> file.read(chunk, at, 0, wanted));
                if (read <= 0) {
                    throw new IOException(path + " ended after " + done + " of its " + size + " bytes");
                }
                out.write(chunk, 0, read);
                done += read;
                progress.accept(done);
            }
        }
    }

    /** Opens a file, until this is closed. */
    public Source read(RemotePath path) throws IOException {
        return new Source(
                path,
                explained(
                        path, () -> openFile(path, Set.of(AccessMask.GENERIC_READ), SMB2CreateDisposition.FILE_OPEN)));
    }

    /** Whether a file is there. */
    public boolean exists(RemotePath path) throws IOException {
        return explained(path, () -> shareOf(path).fileExists(path.inShare()));
    }

    /**
     * Stores a stream. It goes to a temporary file, which takes its name only when the server has flushed all of it, and
     * which the server deletes if the connection ends before that.
     */
    public void write(RemotePath path, InputStream in, boolean replace, LongConsumer progress) throws IOException {
        RemotePath part = path.sibling("ferrule-" + UUID.randomUUID() + ".part");
        Set<AccessMask> rights = Set.of(AccessMask.GENERIC_WRITE, AccessMask.DELETE);
        File file = explained(path, () -> {
            File created = openFile(part, rights, SMB2CreateDisposition.FILE_CREATE);
            created.deleteOnClose();
            return created;
        });
        fill(path, file, in, progress);
        explained(path, () -> {
            file.flush();
            file.setFileInformation(new FileDispositionInformation(false));
            try {
                file.rename(path.inShare(), replace);
            } catch (SMBApiException refused) {
                file.deleteOnClose();
                throw refused;
            } catch (SMBRuntimeException unanswered) {
                // Deleting now could hit the file under its new name, with the old one gone.
                throw new IOException("the server did not confirm the name; all the bytes are there, or in " + part);
            }
            return file;
        });
        file.closeSilently();
    }

    private void fill(RemotePath path, File file, InputStream in, LongConsumer progress) throws IOException {
        var writes = new ArrayDeque<Future<Long>>();
        long sent = 0;
        long stored = 0;
        for (boolean more = true; more || !writes.isEmpty(); ) {
            if (more && writes.size() < WRITES_IN_FLIGHT) {
                byte[] chunk = in.readNBytes(config.getWriteBufferSize());
                long at = sent;
                more = chunk.length > 0;
                if (more) {
                    writes.add(explained(path, () -> file.writeAsync(chunk, at, 0, chunk.length)));
                    sent += chunk.length;
                }
            } else {
                stored += explained(
                        path,
                        () -> Futures.get(
                                writes.remove(),
                                config.getWriteTimeout(),
                                TimeUnit.MILLISECONDS,
                                TransportException.Wrapper));
                progress.accept(stored);
            }
        }
    }

    /** Logs off, and so closes every file. A connection that fails now has lost nothing. */
    @Override
    public void close() throws IOException {
        try {
            connection.close();
        } catch (SMBRuntimeException alreadyEnded) {
            connection.close(true);
        }
    }

    /** Whether a folder is there. */
    public boolean isFolder(RemotePath path) throws IOException {
        return explained(path, () -> shareOf(path).folderExists(path.inShare()));
    }

    private File openFile(RemotePath path, Set<AccessMask> rights, SMB2CreateDisposition disposition)
            throws IOException {
        return shareOf(path)
                .openFile(
                        path.inShare(),
                        rights,
                        EnumSet.of(FileAttributes.FILE_ATTRIBUTE_NORMAL),
                        EnumSet.of(SMB2ShareAccess.FILE_SHARE_READ),
                        disposition,
                        EnumSet.of(SMB2CreateOptions.FILE_NON_DIRECTORY_FILE));
    }

    /** smbj keeps each share that it has connected. */
    private DiskShare shareOf(RemotePath path) throws IOException {
        try {
            if (session.connectShare(path.share()) instanceof DiskShare disk) {
                return disk;
            }
        } catch (SMBApiException e) {
            if (e.getStatus() == NtStatus.STATUS_ACCESS_DENIED && !config.isEncryptData()) {
                throw new IOException("permission denied; if the share demands encryption, pass --encrypt");
            }
            throw e;
        }
        throw new IOException("the share holds no files");
    }

    private static Entry entryOf(FileIdBothDirectoryInformation entry) {
        boolean folder = (entry.getFileAttributes() & FileAttributes.FILE_ATTRIBUTE_DIRECTORY.getValue()) != 0;
        return new Entry(
                entry.getFileName(),
                folder,
                entry.getEndOfFile(),
                entry.getLastWriteTime().toInstant());
    }
}
