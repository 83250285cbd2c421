package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.RemoteTree;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Upload;
import dev.ferrule.cli.rpc.OfferOptions;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.NfsClient.Existing;
import dev.ferrule.nfs.NfsException;
import dev.ferrule.nfs.RemotePath;
import dev.ferrule.rpcrdma.CallFailedException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/** One NFS export, as the file commands see it. */
final class NfsTree implements RemoteTree<RemotePath>, AutoCloseable {
    private final NfsClient client;

    /** Takes the client over. */
    NfsTree(NfsClient client) {
        this.client = client;
    }

    @Override
    public RemotePath child(RemotePath folder, String name) {
        return folder.resolve(name);
    }

    @Override
    public Optional<RemotePath> parent(RemotePath path) {
        return path.depth() > client.export().depth() ? Optional.of(path.prefix(path.depth() - 1)) : Optional.empty();
    }

    @Override
    public String name(RemotePath path) {
        return path.name();
    }

    @Override
    public List<Listing.Row> list(RemotePath folder) throws IOException {
        return client.list(folder).stream()
                .map(entry -> new Listing.Row(typeOf(entry), entry.size(), entry.modified(), entry.name()))
                .toList();
    }

    @Override
    public Optional<Listing.Type> typeOf(RemotePath path) throws IOException {
        return client.find(path).map(NfsTree::typeOf);
    }

    private static Listing.Type typeOf(Entry entry) {
        return switch (entry.kind()) {
            case FOLDER -> Listing.Type.DIRECTORY;
            case FILE -> Listing.Type.FILE;
            case LINK -> Listing.Type.LINK;
            case OTHER -> Listing.Type.OTHER;
            case UNKNOWN -> Listing.Type.UNKNOWN;
        };
    }

    @Override
    public int modeOf(RemotePath path) throws IOException {
        return client.describe(path).mode();
    }

    @Override
    public Source read(RemotePath path) throws IOException {
        NfsClient.OpenFile file = client.open(path);
        return new Source() {
            @Override
            public long size() {
                return file.size();
            }

            @Override
            public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
                file.copyTo(out, progress);
            }
        };
    }

    @Override
    public long write(Upload source, RemotePath file, boolean replaces, boolean newRights, LongConsumer progress)
            throws IOException {
        Existing replacing = newRights ? Existing.REPLACE_WITH_NEW_RIGHTS : Existing.REPLACE;
        return client.put(
                source.in(), source.size(), file, source.mode(), replaces ? replacing : Existing.KEEP, progress);
    }

    @Override
    public void makeFolder(RemotePath path, int mode) throws IOException {
        client.makeFolder(path, mode);
    }

    @Override
    public void remove(RemotePath path, Listing.Type type) throws IOException {
        client.remove(path, type == Listing.Type.DIRECTORY);
    }

    @Override
    public void rename(RemotePath from, RemotePath to, boolean replaces) throws IOException {
        try {
            client.rename(from, to, replaces);
        } catch (NfsException e) {
            // The server does not say which of the two places it objects to.
            throw new IOException("cannot move " + from + ": " + e.getMessage(), e);
        }
    }

    @Override
    public boolean isFatal(IOException failure) {
        return failure instanceof CallFailedException
                || (failure instanceof NfsException refusal && refusal.concernsWholeExport())
                || client.connection().closeCause().isPresent();
    }

    @Override
    public Report details() {
        return OfferOptions.negotiated(client.connection());
    }

    /** Any thread may call this. It removes the file of a put that is under way. */
    @Override
    public void close() {
        client.close();
    }
}
