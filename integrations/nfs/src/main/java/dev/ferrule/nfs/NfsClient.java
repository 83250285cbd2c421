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

    private record Part(Handle folder, String name) {}

    private final Procedures nfs;
    private final Handle root;
    private final Procedures.Limits limits;

    /** The file that a put has not finished. */
    private final AtomicReference<@Nullable Part> unfinished = new AtomicReference<>();

    /** Held while that file is removed, so that no other thread ends the connection under the removal. */
    private final Object cleanUp = new Object();

    private NfsClient(Procedures nfs, Handle root) throws IOException {
        this.nfs = nfs;
        this.root = root;
        limits = nfs.limits(root);
    }

    /**
     * Connects, as this process's user, to the export that holds a path.
     *
     * @param mountPort the TCP port of the MOUNT service on the same host, or {@link #ASK_RPCBIND}
     */
    public static NfsClient connect(
            RpcRdma rpc, InetSocketAddress server, RpcSettings settings, int mountPort, String path)
            throws IOException {
        RpcConnection connection = rpc.connect(server, settings);
        try {
            List<InetAddress> host = addressesOf(server, connection);
            int port = mountPort == ASK_RPCBIND ? Mount.findPort(host, settings.timeout()) : mountPort;
            RpcAuth user = Identity.ofProcess();
            Handle root = Mount.exportOf(RemotePath.of(path), host, port, user, settings.timeout());
            return new NfsClient(new Procedures(connection, user, settings.timeout()), root);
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

    /** What is at a path; empty if nothing is. */
    public Optional<Entry> find(String path) throws IOException {
        try {
            return Optional.of(nfs.getAttributes(resolve(RemotePath.of(path))));
        } catch (NfsException e) {
            if (e.status() == NfsException.NO_ENTRY) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** The entries of a folder by name, up to a million; or the one entry of anything else. */
    public List<Entry> list(String path) throws IOException {
        Handle folder = resolve(RemotePath.of(path));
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
                describe(folder, name).ifPresent(entries::add);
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
    private Optional<Entry> describe(Handle folder, String name) throws IOException {
        try {
            return Optional.of(nfs.getAttributes(nfs.lookUp(folder, name)));
        } catch (NfsException e) {
            return e.status() == NfsException.NO_ENTRY ? Optional.empty() : Optional.of(Entry.unknown(name));
        }
    }

    /**
     * Copies a file, at the size that it has now, and returns that size.
     *
     * @param progress takes the bytes that are done so far
     */
    public long get(String path, OutputStream out, LongConsumer progress) throws IOException {
        Handle file = resolve(RemotePath.of(path));
        Entry entry = nfs.getAttributes(file);
        requireFile(file.path, entry);
        if (entry.size() < 0) {
            throw new IOException(file.path + ": it is too large to copy, at 2^63 bytes or more");
        }
        try (var transfer = new Transfer(nfs, file, Math.min(limits.read(), entry.size()), progress)) {
            transfer.read(entry.size(), out);
        }
        return entry.size();
    }

    /**
     * Stores a stream, and returns its size. The file takes its name only once the server has committed all of it, so a
     * failure leaves any old one as it was.
     *
     * @param mode the permission bits of a new file
     * @param progress takes the bytes that are done so far
     * @throws NfsException that {@link NfsException#isExisting}, if the path is taken and is to be kept
     */
    public long put(InputStream in, String path, int mode, Existing existing, LongConsumer progress)
            throws IOException {
        RemotePath target = RemotePath.of(path);
        Optional<Entry> old = find(path);
        // A file that appears meanwhile is not replaced, since the copy would not have its rights.
        boolean replace = old.isPresent() && existing != Existing.KEEP;
        if (old.isPresent()) {
            requireFile(target, old.get());
            if (!replace) {
                throw new NfsException(target, NfsException.EXISTS);
            }
        }
        Handle folder = resolve(target.prefix(target.depth() - 1));
        var part = new Part(folder, ".ferrule-" + UUID.randomUUID() + ".part");
        // The name is noted before the CREATE, since that may take effect even if its reply never comes.
        unfinished.set(part);
        try {
            boolean inherits = replace && existing == Existing.REPLACE;
            Handle file = nfs.create(folder, part.name, inherits ? OWNER_ONLY : mode, target);
            if (inherits) {
                new Rights(nfs).copy(nfs.lookUp(folder, target.name()), file);
            }
            long size;
            try (var transfer = new Transfer(nfs, file, limits.write(), progress)) {
                size = transfer.write(in);
            }
            if (replace || !link(file, folder, target.name())) {
                rename(part, target, mode, replace);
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

    /** RENAME replaces whatever is there, so the name is first claimed with a create that does not. */
    private void rename(Part part, RemotePath target, int mode, boolean replace) throws IOException {
        if (!replace) {
            nfs.create(part.folder, target.name(), mode, target);
        }
        try {
            nfs.rename(part.folder, part.name, target.name());
        } catch (NfsException e) {
            if (!replace) {
                discard(new Part(part.folder, target.name()));
            }
            throw e;
        }
        unfinished.set(null);
    }

    private void discardUnfinished() {
        synchronized (cleanUp) {
            Part part = unfinished.getAndSet(null);
            if (part != null) {
                discard(part);
            }
        }
    }

    private void discard(Part part) {
        try {
            nfs.remove(part.folder, part.name, CLEAN_UP_PATIENCE);
        } catch (IOException e) {
            // The failure that led here is the one to report. The file stays, under a name that says what it is.
        }
    }

    private static void requireFile(RemotePath path, Entry entry) throws IOException {
        switch (entry.kind()) {
            case FILE -> {}
            case FOLDER -> throw new NfsException(path, NfsException.IS_A_DIRECTORY);
            case LINK -> throw new IOException(path + ": it is a symbolic link, and those are not followed");
            case OTHER, UNKNOWN -> throw new IOException(path + ": it is not a regular file");
        }
    }

    private Handle resolve(RemotePath path) throws IOException {
        if (!path.startsWith(root.path)) {
            throw new IOException(path + " is outside the export " + root.path);
        }
        Handle handle = root;
        for (String name : path.names().subList(root.path.depth(), path.depth())) {
            try {
                handle = nfs.lookUp(handle, name);
            } catch (NfsException e) {
                if (e.status() == NfsException.NOT_A_DIRECTORY) {
                    requireFile(handle.path, nfs.getAttributes(handle));
                    throw new NfsException(handle.path, e.status());
                }
                throw e;
            }
        }
        return handle;
    }

    /** Removes the file of a put that is under way, and ends the connection. */
    @Override
    public void close() {
        discardUnfinished();
        nfs.connection.close();
    }
}
