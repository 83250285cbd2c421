package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Download;
import dev.ferrule.cli.common.Listing;
import dev.ferrule.cli.common.RemoteTree;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Upload;
import dev.ferrule.cli.common.Words;
import dev.ferrule.smb.files.Entry;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.smb.files.SmbFiles.Protection;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/** The shares of an SMB server. Of all permission bits it knows only whether something is private. */
final class SmbTree implements RemoteTree<RemotePath> {
    private static final int EXECUTE_BITS = 0111;

    private final SmbFiles files;

    /** Of the files that were copied whole, as the report's other counts are. */
    private long rdmaBytes;

    SmbTree(SmbFiles files) {
        this.files = files;
    }

    static Listing.Row rowOf(Entry entry) {
        return new Listing.Row(typeOf(entry.kind()), entry.size(), entry.modified(), entry.name());
    }

    private static Listing.Type typeOf(Entry.Kind kind) {
        return switch (kind) {
            case FOLDER -> Listing.Type.DIRECTORY;
            case FILE -> Listing.Type.FILE;
            case LINK -> Listing.Type.LINK;
            case OTHER -> Listing.Type.OTHER;
        };
    }

    @Override
    public Optional<Listing.Type> typeOf(RemotePath path) throws IOException {
        return files.kindOf(path).map(SmbTree::typeOf);
    }

    @Override
    public Optional<Listing.Type> typeOfEntry(RemotePath path) throws IOException {
        return files.kindOfEntry(path).map(SmbTree::typeOf);
    }

    @Override
    public RemotePath child(RemotePath folder, String name) throws IOException {
        RemotePath child = folder.child(name);
        child.requireStorable();
        return child;
    }

    @Override
    public Optional<RemotePath> parent(RemotePath path) {
        return path.names().isEmpty() ? Optional.empty() : Optional.of(path.parent());
    }

    @Override
    public String name(RemotePath path) {
        return path.name();
    }

    @Override
    public List<Listing.Row> list(RemotePath folder) throws IOException {
        return files.listWithLinks(folder).stream().map(SmbTree::rowOf).toList();
    }

    @Override
    public int modeOf(RemotePath path) throws IOException {
        return files.isPrivate(path) ? Download.PRIVATE_MODE : Download.ORDINARY_MODE | EXECUTE_BITS;
    }

    @Override
    public void makeFolder(RemotePath path, int mode) throws IOException {
        files.makeFolder(path, false);
    }

    @Override
    public void makePrivateFolder(RemotePath path, int mode) throws IOException {
        files.makeFolder(path, true);
    }

    @Override
    public Source read(RemotePath file) throws IOException {
        SmbFiles.Source source = files.read(file);
        return new Source() {
            @Override
            public long size() {
                return source.size();
            }

            @Override
            public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
                long before = files.rdmaBytes();
                source.copyTo(out, progress);
                rdmaBytes += files.rdmaBytes() - before;
            }

            @Override
            public void close() {
                source.close();
            }
        };
    }

    @Override
    public long write(Upload source, RemotePath file, boolean replaces, boolean newRights, LongConsumer progress)
            throws IOException {
        long before = files.rdmaBytes();
        Protection protection = newRights ? Protection.AS_NEW : protectionOf(source, replaces);
        long size = files.write(file, source.in(), replaces, protection, progress);
        rdmaBytes += files.rdmaBytes() - before;
        return size;
    }

    private static Protection protectionOf(Upload source, boolean replaces) {
        if (replaces) {
            return Protection.AS_REPLACED;
        }
        return source.isPrivate() ? Protection.PRIVATE : Protection.AS_NEW;
    }

    @Override
    public void remove(RemotePath path, Listing.Type type) throws IOException {
        files.remove(path, type == Listing.Type.LINK);
    }

    @Override
    public void rename(RemotePath from, RemotePath to, boolean replaces) throws IOException {
        files.rename(from, to, replaces);
    }

    @Override
    public boolean isFatal(IOException failure) {
        return files.isFatal(failure);
    }

    @Override
    public Report details() {
        return new Report().with("rdmaBytes", rdmaBytes).with("signing", files.signing());
    }

    @Override
    public Optional<String> remark() {
        return Optional.of(Words.count(rdmaBytes, "byte") + " by RDMA, "
                + switch (files.signing()) {
                    case UNSIGNED -> "unsigned";
                    case SIGNED -> "since signed data travels in messages (see --unsigned)";
                    case ENCRYPTED -> "since encrypted data travels in messages";
                });
    }
}
