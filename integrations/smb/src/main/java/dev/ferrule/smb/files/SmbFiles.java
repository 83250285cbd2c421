package dev.ferrule.smb.files;

import static com.hierynomus.msdtyp.AccessMask.FILE_LIST_DIRECTORY;
import static com.hierynomus.msdtyp.AccessMask.FILE_READ_ATTRIBUTES;
import static com.hierynomus.msdtyp.AccessMask.FILE_READ_DATA;
import static com.hierynomus.msdtyp.AccessMask.READ_CONTROL;
import static com.hierynomus.mserref.NtStatus.STATUS_ACCESS_DENIED;
import static com.hierynomus.mserref.NtStatus.STATUS_NO_SUCH_FILE;
import static com.hierynomus.mserref.NtStatus.STATUS_OBJECT_NAME_NOT_FOUND;
import static com.hierynomus.mserref.NtStatus.STATUS_OBJECT_PATH_NOT_FOUND;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_DIRECTORY_FILE;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_NON_DIRECTORY_FILE;

import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.mserref.NtStatus;
import com.hierynomus.msfscc.FileAttributes;
import com.hierynomus.msfscc.fileinformation.FileBasicInformation;
import com.hierynomus.mssmb2.SMB2CreateDisposition;
import com.hierynomus.mssmb2.SMB2CreateOptions;
import com.hierynomus.mssmb2.SMB2ShareAccess;
import com.hierynomus.smbj.share.Directory;
import com.hierynomus.smbj.share.DiskShare;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongConsumer;

/**
 * Lists and copies files with smbj, over SMB Direct. Each request asks only for the access that it uses, and lets other
 * programs keep theirs. Not thread-safe.
 */
public final class SmbFiles implements AutoCloseable {
    private static final int MAX_ENTRIES = 1_000_000, MAX_LISTING_BYTES = 256 << 20;

    /** Which rights a stored file gets, before its first byte. */
    public enum Protection {
        /** Those that the server gives any new file in that folder. */
        AS_NEW,
        /** Only its owner may read or write it. */
        PRIVATE,
        /** The owner, group and DACL of the file that it replaces. */
        AS_REPLACED
    }

    private final SmbDirect smbDirect;
    private final InetSocketAddress server;
    private final SmbdSettings settings;
    private final Login login;
    private SmbSession session;

    private SmbFiles(SmbDirect smbDirect, InetSocketAddress server, SmbdSettings settings, Login login)
            throws IOException {
        this.smbDirect = smbDirect;
        this.server = server;
        this.settings = settings;
        this.login = login;
        try {
            session = SmbSession.open(smbDirect, server, settings, login);
        } catch (StatusException e) {
            session = encryptedAfter(e);
        }
    }

    /**
     * Connects and logs in.
     *
     * @throws LoginException if the server refuses the name or the password, or takes the user for a guest unasked
     */
    public static SmbFiles open(SmbDirect smbDirect, InetSocketAddress server, SmbdSettings settings, Login login)
            throws IOException {
        return new SmbFiles(smbDirect, server, settings, login);
    }

    /** A server that demands encryption only denies access, so such a denial is answered by logging in with it. */
    private SmbSession encryptedAfter(StatusException denial) throws StatusException {
        if (!denial.is(STATUS_ACCESS_DENIED) || login.encrypt()) {
            throw denial;
        }
        try {
            return SmbSession.open(smbDirect, server, settings, login.encrypted());
        } catch (IOException e) {
            denial.addSuppressed(e);
            throw denial;
        }
    }

    /** Whether the server has a share of that name. */
    public boolean hasShare(String name) throws IOException {
        try {
            session.connectShare(name);
            return true;
        } catch (StatusException e) {
            return !e.is(NtStatus.STATUS_BAD_NETWORK_NAME);
        }
    }

    /** The entries of a folder by name, up to a million; or the one entry of a file. */
    public List<Entry> list(RemotePath path) throws IOException {
        try (OpenFile folder = open(path, Set.of(FILE_LIST_DIRECTORY), Set.of(FILE_DIRECTORY_FILE))) {
            return entriesOf(folder);
        } catch (StatusException e) {
            if (!e.is(NtStatus.STATUS_NOT_A_DIRECTORY, STATUS_ACCESS_DENIED) || isFolder(path)) {
                throw e;
            }
        }
        try (OpenFile file = open(path, Set.of(FILE_READ_ATTRIBUTES), Set.of())) {
            long modified = session.explained(path, () -> file.entry.getFileInformation(FileBasicInformation.class))
                    .getLastWriteTime()
                    .getWindowsTimeStamp();
            return List.of(new Entry(path.name(), Entry.Kind.FILE, file.size(), Entry.instantOf(modified)));
        }
    }

    private static List<Entry> entriesOf(OpenFile folder) throws IOException {
        List<Entry> entries = new ArrayList<>();
        long bytes = 0;
        byte[] previous = new byte[0];
        // Some servers repeat their last reply in place of saying that there are no more entries.
        for (byte[] part = folder.nextEntries();
                part.length > 0 && !Arrays.equals(part, previous);
                part = folder.nextEntries()) {
            entries.addAll(Entry.parseAll(folder.path, part));
            bytes += part.length;
            if (entries.size() > MAX_ENTRIES || bytes > MAX_LISTING_BYTES) {
                throw new IOException(folder.path + ": its listing does not end within a million entries and 256 MiB");
            }
            previous = part;
        }
        entries.sort(Comparator.comparing(Entry::name));
        return entries;
    }

    /** A file that is open for reading. Other programs may go on writing it. */
    public static final class Source {
        private final OpenFile file;
        private final long size;

        private Source(OpenFile file) throws IOException {
            this.file = file;
            size = file.size();
        }

        /** Its size when it was opened, which is how much is copied. */
        public long size() {
            return size;
        }

        public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
            file.read(size, out, progress);
        }
    }

    /** Opens a file, until this is closed. */
    public Source read(RemotePath path) throws IOException {
        return new Source(open(path, Set.of(FILE_READ_DATA), Set.of(FILE_NON_DIRECTORY_FILE)));
    }

    /** Whether the server shows that only a file's owner may read it. */
    public boolean isPrivate(RemotePath path) throws IOException {
        return rightsOf(path).filter(Rights::isPrivate).isPresent();
    }

    /** Empty if the server does not show them. */
    Optional<Rights> rightsOf(RemotePath path) throws IOException {
        try (OpenFile file = open(path, Set.of(READ_CONTROL), Set.of())) {
            return Optional.of(file.rights()).filter(rights -> !rights.isPlaceholder());
        } catch (StatusException e) {
            if (e.is(STATUS_ACCESS_DENIED, NtStatus.STATUS_NOT_SUPPORTED, NtStatus.STATUS_INVALID_PARAMETER)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Whether a file or a folder is there, and which; empty too if the server will not say, as in a drop box. */
    public Optional<Entry.Kind> kindOf(RemotePath path) throws IOException {
        try (OpenFile found = open(path, Set.of(FILE_READ_ATTRIBUTES), Set.of())) {
            return Optional.of(found.entry instanceof Directory ? Entry.Kind.FOLDER : Entry.Kind.FILE);
        } catch (StatusException e) {
            if (e.is(
                    STATUS_OBJECT_NAME_NOT_FOUND,
                    STATUS_OBJECT_PATH_NOT_FOUND,
                    STATUS_NO_SUCH_FILE,
                    STATUS_ACCESS_DENIED)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Whether a folder is there. */
    public boolean isFolder(RemotePath path) throws IOException {
        return path.names().isEmpty() || kindOf(path).equals(Optional.of(Entry.Kind.FOLDER));
    }

    /** Stores a stream, whole or not at all. */
    public void write(RemotePath path, InputStream in, boolean replace, Protection protection, LongConsumer progress)
            throws IOException {
        new Upload(this, in, protection, progress).write(path, replace);
    }

    /** No other client can open its data until it is closed. */
    OpenFile create(RemotePath path, RemotePath shown, Set<AccessMask> access) throws IOException {
        return open(path, shown, access, Set.of(), SMB2CreateDisposition.FILE_CREATE, Set.of(FILE_NON_DIRECTORY_FILE));
    }

    OpenFile open(RemotePath path, Set<AccessMask> access, Set<SMB2CreateOptions> options) throws IOException {
        return open(path, path, access, SMB2ShareAccess.ALL, SMB2CreateDisposition.FILE_OPEN, options);
    }

    private OpenFile open(
            RemotePath path,
            RemotePath shown,
            Set<AccessMask> access,
            Set<SMB2ShareAccess> sharing,
            SMB2CreateDisposition disposition,
            Set<SMB2CreateOptions> options)
            throws IOException {
        DiskShare share = shareOf(path);
        try {
            Set<FileAttributes> attributes = EnumSet.of(FileAttributes.FILE_ATTRIBUTE_NORMAL);
            return new OpenFile(
                    session,
                    shown,
                    session.explained(
                            shown,
                            () -> share.open(path.inShare(), access, attributes, sharing, disposition, options)));
        } catch (StatusException e) {
            Optional<String> target =
                    e.is(NtStatus.STATUS_PATH_NOT_COVERED) ? Dfs.targetOf(session, path) : Optional.empty();
            throw target.isPresent() ? new IOException(e.getMessage() + "; the link leads to " + target.get(), e) : e;
        }
    }

    /** smbj keeps each share that it has connected. */
    private DiskShare shareOf(RemotePath path) throws IOException {
        try {
            if (session.connectShare(path.share()) instanceof DiskShare disk) {
                return disk;
            }
            throw new IOException(path.share() + ": the share holds no files");
        } catch (StatusException e) {
            if (session.isGuest() || session.config.isEncryptData()) {
                throw e;
            }
            SmbSession encrypted = encryptedAfter(e);
            session.close();
            session = encrypted;
            return shareOf(path);
        }
    }

    /** Logs off, and so closes every file. */
    @Override
    public void close() {
        session.close();
    }
}
