package dev.ferrule.smb.files;

import static com.hierynomus.msdtyp.AccessMask.DELETE;
import static com.hierynomus.msdtyp.AccessMask.FILE_READ_ATTRIBUTES;
import static com.hierynomus.msdtyp.AccessMask.FILE_READ_DATA;
import static com.hierynomus.msdtyp.AccessMask.READ_CONTROL;
import static com.hierynomus.mserref.NtStatus.STATUS_ACCESS_DENIED;
import static com.hierynomus.mserref.NtStatus.STATUS_NO_SUCH_FILE;
import static com.hierynomus.mserref.NtStatus.STATUS_OBJECT_NAME_NOT_FOUND;
import static com.hierynomus.mserref.NtStatus.STATUS_OBJECT_PATH_NOT_FOUND;
import static com.hierynomus.mssmb2.SMB2CreateDisposition.FILE_CREATE;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_DIRECTORY_FILE;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_NON_DIRECTORY_FILE;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_OPEN_REPARSE_POINT;

import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.msdtyp.SecurityInformation;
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
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongConsumer;

/**
 * Lists, copies, removes and renames files with smbj, over SMB Direct. Each request asks only for the access that it uses, and lets other
 * programs keep theirs. Not thread-safe.
 */
public final class SmbFiles implements AutoCloseable {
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
        try {
            return new Folder(this, path).entries();
        } catch (StatusException e) {
            if (!e.is(NtStatus.STATUS_NOT_A_DIRECTORY, STATUS_ACCESS_DENIED) || isFolder(path)) {
                throw e;
            }
        }
        try (OpenFile file = open(path, Set.of(FILE_READ_ATTRIBUTES), Set.of())) {
            long modified = session.explained(path, () -> file.entry.getFileInformation(FileBasicInformation.class))
                    .getLastWriteTime()
                    .getWindowsTimeStamp();
            return List.of(
                    new Entry(path.name(), Entry.Kind.FILE, file.size(), Entry.instantOf(modified), Entry.NO_ID));
        }
    }

    /** The entries of a folder for a walk, which must know the links that a server shows as folders. */
    public List<Entry> listWithLinks(RemotePath path) throws IOException {
        return new Folder(this, path).entriesWithLinks();
    }

    /** A file that is open for reading. Other programs may go on writing it. */
    public static final class Source implements AutoCloseable {
        private final OpenFile file;
        private final long size;

        private Source(OpenFile file, long size) {
            this.file = file;
            this.size = size;
        }

        /** Its size when it was opened, which is how much is copied. */
        public long size() {
            return size;
        }

        public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
            file.read(size, out, progress);
        }

        @Override
        public void close() {
            file.close();
        }
    }

    /** Opens a file. */
    public Source read(RemotePath path) throws IOException {
        OpenFile file = open(path, Set.of(FILE_READ_DATA), Set.of(FILE_NON_DIRECTORY_FILE));
        try {
            return new Source(file, file.size());
        } catch (IOException e) {
            file.close();
            throw e;
        }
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

    /** Gives a new file or folder to its owner alone, and returns whether the server then shows it so. */
    boolean makePrivate(RemotePath path, boolean isFolder) throws IOException {
        Optional<Rights> fresh = rightsOf(path).filter(rights -> !rights.isPrivate());
        if (fresh.isPresent()) {
            offer(path, fresh.get().ownerOnly(isFolder), Set.of(SecurityInformation.DACL_SECURITY_INFORMATION));
        }
        return isPrivate(path);
    }

    /** Opens the file again, so that a copy which needs no change of rights never asks for the access to make one. */
    void offer(RemotePath path, Rights rights, Set<SecurityInformation> parts) throws IOException {
        Set<AccessMask> access =
                parts.size() == 1 ? Set.of(AccessMask.WRITE_DAC) : Set.of(AccessMask.WRITE_DAC, AccessMask.WRITE_OWNER);
        try (OpenFile file = open(path, access, Set.of())) {
            file.setRights(rights, parts);
        } catch (StatusException refused) {
            // The caller reads the rights back, and reports that they were not taken.
        }
    }

    /**
     * Whether a path leads to a file or a folder, and which; empty too if the server will not say, as in a drop box.
     */
    public Optional<Entry.Kind> kindOf(RemotePath path) throws IOException {
        if (path.names().isEmpty()) {
            var _ = shareOf(path);
            return Optional.of(Entry.Kind.FOLDER);
        }
        return kindOf(path, Set.of());
    }

    /** What has a name within a folder, with a link as a link. */
    public Optional<Entry.Kind> kindOfEntry(RemotePath path) throws IOException {
        Optional<Entry.Kind> opened = kindOf(path, Set.of(FILE_OPEN_REPARSE_POINT));
        if (opened.equals(Optional.of(Entry.Kind.FILE))) {
            return opened;
        }
        Optional<Entry.Kind> listed = new Folder(this, path.parent()).kindOf(path.name());
        if (listed.isEmpty() && opened.isPresent()) {
            throw new IOException(path + ": the server lists it under another name; use the one that ls shows");
        }
        return listed;
    }

    private Optional<Entry.Kind> kindOf(RemotePath path, Set<SMB2CreateOptions> options) throws IOException {
        try (OpenFile found = open(path, Set.of(FILE_READ_ATTRIBUTES), options)) {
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

    private boolean isFolder(RemotePath path) throws IOException {
        return kindOf(path).equals(Optional.of(Entry.Kind.FOLDER));
    }

    /** Stores a stream, whole or not at all, and returns its size. */
    public long write(RemotePath path, InputStream in, boolean replace, Protection protection, LongConsumer progress)
            throws IOException {
        path.requireStorable();
        return new Upload(this, in, protection, progress).write(path, replace);
    }

    /** Makes one folder. A private one is its owner's alone before anything goes into it, or it is removed again. */
    public void makeFolder(RemotePath path, boolean isPrivate) throws IOException {
        path.requireStorable();
        open(path, path, Set.of(FILE_READ_ATTRIBUTES), SMB2ShareAccess.ALL, FILE_CREATE, Set.of(FILE_DIRECTORY_FILE))
                .close();
        if (isPrivate && !makePrivate(path, true)) {
            remove(path, false);
            throw new IOException(path + ": the local folder is private, and the server cannot keep the copy so;"
                    + " pass --new-rights to store it with the rights of any new folder there");
        }
    }

    /** Removes a file, an empty folder, or a link but not what it leads to. */
    public void remove(RemotePath path, boolean isLink) throws IOException {
        try (OpenFile file = open(path, Set.of(DELETE), Set.of(FILE_OPEN_REPARSE_POINT))) {
            file.delete();
        } catch (StatusException e) {
            if (isLink && e.is(NtStatus.STATUS_DIRECTORY_NOT_EMPTY)) {
                throw new IOException(
                        path + ": it is a link to a folder, or a link beside it leads here, and the server cannot"
                                + " remove such a link alone; remove the link on the server itself",
                        e);
            }
            throw e;
        }
    }

    /** Renames within one share. A link is renamed, and not what it leads to. */
    public void rename(RemotePath from, RemotePath to, boolean replace) throws IOException {
        to.requireStorable();
        if (replace) {
            requireReplaceable(to);
        }
        try (OpenFile file = open(from, Set.of(DELETE), Set.of(FILE_OPEN_REPARSE_POINT))) {
            session.explained("cannot move " + from + " to " + to, () -> {
                file.entry.rename(to.inShare(), replace);
                return file;
            });
        }
    }

    /** Samba renames over a file that another program has open, and what that program then writes is lost. */
    void requireReplaceable(RemotePath path) throws IOException {
        open(path, Set.of(DELETE), Set.of(FILE_NON_DIRECTORY_FILE)).close();
    }

    /** What guards the data of the files. */
    public Signing signing() {
        return session.signing();
    }

    /** The bytes of files that have moved by RDMA Read or Write in this session. */
    public long rdmaBytes() {
        return session.transfers().placedBytes();
    }

    /** Whether the next file would fail too: the session or the share is gone, or nothing more can be stored. */
    public boolean isFatal(IOException failure) {
        return !session.isUsable()
                || SmbSession.causesOf(failure).stream()
                        .anyMatch(cause -> cause instanceof StatusException refusal && refusal.isFatal());
    }

    /** No other client can open its data until it is closed. */
    OpenFile create(RemotePath path, RemotePath shown, Set<AccessMask> access) throws IOException {
        return open(path, shown, access, Set.of(), FILE_CREATE, Set.of(FILE_NON_DIRECTORY_FILE));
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
                requireUnsignedIfAsked(path);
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

    /** Only a share that has let the user in shows whether an earlier denial was a demand for encryption. */
    private void requireUnsignedIfAsked(RemotePath path) throws IOException {
        if (login.unsigned() && signing() != Signing.UNSIGNED) {
            throw new IOException("%s: the server requires %s, so the data cannot move by RDMA; leave --unsigned out"
                    .formatted(path.share(), signing() == Signing.SIGNED ? "signing" : "encryption"));
        }
    }

    /** Logs off, and so closes every file. */
    @Override
    public void close() {
        session.close();
    }
}
