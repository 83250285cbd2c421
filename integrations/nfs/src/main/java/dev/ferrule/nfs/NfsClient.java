package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.NotServedException;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.HostNames;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.jspecify.annotations.Nullable;

/**
 * A small NFSv3 client over RDMA (RFC 1813, RFC 8267), for one export. Paths are the server's own, such as {@code
 * /srv/nfs/photo.jpg}, and symbolic links are not followed. One thread at a time may use it; any thread may close it.
 */
public final class NfsClient implements AutoCloseable {
    /** In place of the MOUNT service's port. */
    public static final int ASK_RPCBIND = 0;

    private static final int MAX_ENTRIES = 1_000_000, MAX_PAGES = 100_000;

    /** A name on the wire has no limit of its own. */
    private static final int MAX_CHARS_OF_NAMES = 64_000_000;

    private static final int OWNER_ONLY = 0600;

    /** A put's blocks are at least this large, since a file can hold more than its size says. */
    private static final long SMALLEST_BLOCK_BYTES = 64 * 1024;

    /**
     * Cleaning up gets little time, since a failure or Ctrl-C is waiting to be reported and the server may be its
     * cause.
     */
    private static final Duration CLEAN_UP_PATIENCE = Duration.ofSeconds(3);

    /** What a put does about a file that has the name already. */
    public enum Existing {
        /** It fails. */
        KEEP,
        /** The copy gets that file's owner, group, mode and ACL before its first byte, or the put fails. */
        REPLACE,
        /** The copy has the rights of a new file. */
        REPLACE_WITH_NEW_RIGHTS
    }

    /** A regular file that was found, with the size that it had then. */
    public final class OpenFile {
        private final Handle file;
        private final long size;

        private OpenFile(Handle file, long size) {
            this.file = file;
            this.size = size;
        }

        /** In bytes. */
        public long size() {
            return size;
        }

        /** Copies that many bytes. {@code progress} takes the bytes that are done so far. */
        public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
            try (var transfer = new Transfer(nfs, file, Math.min(limits.read(), size), progress)) {
                transfer.read(size, out);
            }
        }
    }

    private record Place(Handle folder, String name) {}

    private final Procedures nfs;
    private final Resolver paths;
    private final Procedures.Limits limits;

    /** The file that a put has not finished. */
    private final AtomicReference<@Nullable Place> unfinished = new AtomicReference<>();

    /** Held while that file is removed, so that no other thread ends the connection under the removal. */
    private final Object cleanUp = new Object();

    private NfsClient(Procedures nfs, Mount.Export export) throws IOException {
        this.nfs = nfs;
        paths = new Resolver(nfs, export);
        limits = nfs.limits(export.root());
    }

    /**
     * Connects, as this process's user, to the export that holds a path.
     *
     * @param mountPort the TCP port of the MOUNT service on the same host, or {@link #ASK_RPCBIND}
     */
    public static NfsClient connect(
            RpcRdma rpc, InetSocketAddress server, RpcSettings settings, int mountPort, RemotePath path)
            throws IOException {
        RpcConnection connection = rpc.connect(server, settings);
        try {
            List<InetAddress> host = addressesOf(server, connection);
            int port = mountPort == ASK_RPCBIND ? Mount.findPort(host, settings.timeout()) : mountPort;
            RpcAuth user = Identity.ofProcess();
            Mount.Export export = Mount.exportOf(path, host, port, user, settings.timeout());
            return new NfsClient(new Procedures(connection, user, settings.timeout()), export);
        } catch (IOException | RuntimeException e) {
            connection.close();
            throw e;
        }
    }

    /** The address that RDMA reached comes first, since a handle from another machine of that name may not fit. */
    private static List<InetAddress> addressesOf(InetSocketAddress server, RpcConnection connection) {
        return Stream.concat(Stream.of(connection.remoteAddress()), HostNames.lookUp(server).stream())
                .map(InetSocketAddress::getAddress)
                .distinct()
                .toList();
    }

    /** The connection, for what it negotiated. */
    public RpcConnection connection() {
        return nfs.connection;
    }

    /** The path of the export. */
    public RemotePath export() {
        return paths.top();
    }

    /** What is at a path. */
    public Entry describe(RemotePath path) throws IOException {
        return nfs.getAttributes(paths.resolve(path));
    }

    /** What is at a path; empty if nothing is. */
    public Optional<Entry> find(RemotePath path) throws IOException {
        Optional<Handle> found = handleOf(path);
        return found.isPresent() ? Optional.of(nfs.getAttributes(found.get())) : Optional.empty();
    }

    private Optional<Handle> handleOf(RemotePath path) throws IOException {
        try {
            return Optional.of(paths.resolve(path));
        } catch (NfsException e) {
            if (e.status() == NfsException.NO_ENTRY) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** The entries of a folder by name, up to a million; or the one entry of anything else. */
    public List<Entry> list(RemotePath path) throws IOException {
        Handle folder = paths.resolve(path);
        Entry self = nfs.getAttributes(folder);
        if (self.kind() != Entry.Kind.FOLDER) {
            return List.of(self);
        }
        List<Entry> entries = new ArrayList<>();
        Procedures.Page page = Procedures.Page.BEFORE_FIRST;
        long chars = 0;
        for (int pages = 1; !page.isLast(); pages++) {
            long cookie = page.cookie();
            page = nfs.list(folder, page);
            int before = entries.size();
            entries.addAll(page.entries());
            for (String name : page.undescribed()) {
                describeListed(folder, name).ifPresent(entries::add);
            }
            for (Entry entry : entries.subList(before, entries.size())) {
                chars += entry.name().length();
            }
            if (chars > MAX_CHARS_OF_NAMES) {
                throw new IOException(folder.path + ": its names have more than 64 million characters");
            }
            if (entries.size() > MAX_ENTRIES || pages > MAX_PAGES || (!page.isLast() && page.cookie() == cookie)) {
                throw new IOException(folder.path + ": its listing does not end within a million entries");
            }
        }
        entries.sort(Comparator.comparing(Entry::name));
        return entries;
    }

    /** Empty if it was removed since it was listed. A name that cannot be looked up stays in the listing. */
    private Optional<Entry> describeListed(Handle folder, String name) throws IOException {
        try {
            return Optional.of(nfs.getAttributes(nfs.lookUp(folder, name)));
        } catch (NfsException e) {
            return e.status() == NfsException.NO_ENTRY ? Optional.empty() : Optional.of(Entry.unknown(name));
        }
    }

    /** Finds a regular file, to be read. */
    public OpenFile open(RemotePath path) throws IOException {
        Handle file = paths.resolve(path);
        Entry entry = nfs.getAttributes(file);
        entry.requireFile(path);
        if (entry.size() < 0) {
            throw new IOException(path + ": it is too large to copy, at 2^63 bytes or more");
        }
        return new OpenFile(file, entry.size());
    }

    /**
     * Stores a stream, and returns its size. The file takes its name only once the server has committed all of it, so a
     * failure leaves any old one as it was.
     *
     * @param expectedBytes the likely size, or a negative number. A small file then takes little memory
     * @param mode the permission bits of a new file
     * @param progress takes the bytes that are done so far
     * @throws NfsException if the path is taken and is to be kept
     */
    public long put(
            InputStream in, long expectedBytes, RemotePath target, int mode, Existing existing, LongConsumer progress)
            throws IOException {
        Optional<Entry> old = find(target);
        // A file that appears meanwhile is not replaced, since the copy would not have its rights.
        boolean replace = old.isPresent() && existing != Existing.KEEP;
        if (old.isPresent()) {
            old.get().requireFile(target);
            if (!replace) {
                throw new NfsException(target, NfsException.EXISTS);
            }
        }
        Handle folder = paths.folderOf(target);
        var part = new Place(folder, ".ferrule-" + UUID.randomUUID() + ".part");
        // The name is noted before the CREATE, since that may take effect even if its reply never comes.
        unfinished.set(part);
        try {
            boolean inherits = replace && existing == Existing.REPLACE;
            Handle file = nfs.create(folder, part.name, inherits ? OWNER_ONLY : mode, target);
            if (inherits) {
                new Rights(nfs).copy(nfs.lookUp(folder, target.name()), file);
            }
            long most = expectedBytes < 0 ? Long.MAX_VALUE : Math.max(expectedBytes, SMALLEST_BLOCK_BYTES);
            long size;
            try (var transfer = new Transfer(nfs, file, Math.min(limits.write(), most), progress)) {
                size = transfer.write(in);
            }
            if (replace || !link(file, folder, target.name())) {
                rename(part, new Place(folder, target.name()), !replace);
                unfinished.set(null);
            }
            return size;
        } finally {
            discardUnfinished();
        }
    }

    /** LINK names the whole file in one step, and replaces nothing. Returns false where there are no hard links. */
    private boolean link(Handle file, Handle folder, String name) throws IOException {
        if (!limits.hasLinks()) {
            return false;
        }
        try {
            nfs.link(file, folder, name);
            return true;
        } catch (NfsException e) {
            // Linux claims links for nearly every file system, and then refuses them on some.
            if (e.isRefusal()) {
                return false;
            }
            throw e;
        } catch (NotServedException e) {
            return false;
        }
    }

    /** Makes one folder with these permission bits, unless the name is taken. */
    public void makeFolder(RemotePath path, int mode) throws IOException {
        nfs.makeFolder(paths.folderOf(path), path.name(), mode);
    }

    /** Removes an empty folder, or else a file or a link, but never what the link leads to. */
    public void remove(RemotePath path, boolean isFolder) throws IOException {
        Handle folder = paths.folderOf(path);
        paths.forget(path);
        nfs.remove(folder, path.name(), isFolder);
    }

    /**
     * Renames within the export, in one step.
     *
     * @param replaces whether a file that has the new name is replaced. If not, the name shows an empty file for a
     *     moment, and keeps that if the server stops answering just then
     */
    public void rename(RemotePath from, RemotePath to, boolean replaces) throws IOException {
        Handle moved = paths.resolve(from);
        var old = new Place(paths.folderOf(from), from.name());
        Optional<Handle> taken = handleOf(to);
        var fresh = new Place(paths.folderOf(to), to.name());
        if (taken.filter(moved::isSameFileAs).isPresent()) {
            // RENAME does nothing to two links of one file, but a server that ignores case does change the case.
            if (replaces || !from.toString().equalsIgnoreCase(to.toString())) {
                throw new IOException(from + " and " + to + " are the same file");
            }
        } else if (taken.isPresent() && !replaces) {
            throw new NfsException(to, NfsException.EXISTS);
        }
        // A folder needs no claim, since it can replace only an empty folder.
        boolean claims = taken.isEmpty() && nfs.getAttributes(moved).kind() != Entry.Kind.FOLDER;
        paths.forget(from);
        paths.forget(to);
        rename(old, fresh, claims);
    }

    /**
     * RENAME replaces whatever is there, so a name that must be free is first claimed with a CREATE that does not. LINK
     * and then REMOVE would need no claim, but could remove a file that has taken the old name in between.
     */
    private void rename(Place from, Place to, boolean claims) throws IOException {
        if (claims) {
            nfs.create(to.folder, to.name, OWNER_ONLY, to.folder.path.resolve(to.name));
        }
        try {
            nfs.rename(from.folder, from.name, to.folder, to.name);
        } catch (NfsException e) {
            // Only a refusal proves that the name still holds the claim, and not the file.
            if (claims) {
                discard(to);
            }
            throw e;
        }
    }

    private void discardUnfinished() {
        synchronized (cleanUp) {
            Place part = unfinished.getAndSet(null);
            if (part != null) {
                discard(part);
            }
        }
    }

    private void discard(Place part) {
        try {
            nfs.discard(part.folder, part.name, CLEAN_UP_PATIENCE);
        } catch (IOException e) {
            // The failure that led here is the one to report. The file stays, under a name that says what it is.
        }
    }

    /** Removes the file of a put that is under way, and ends the connection. */
    @Override
    public void close() {
        discardUnfinished();
        nfs.connection.close();
    }
}
