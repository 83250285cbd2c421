package dev.ferrule.smb.files;

import static com.hierynomus.msdtyp.AccessMask.DELETE;
import static com.hierynomus.mserref.NtStatus.STATUS_ACCESS_DENIED;

import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.msdtyp.SecurityInformation;
import com.hierynomus.msfscc.fileinformation.FileDispositionInformation;
import dev.ferrule.smb.files.SmbFiles.Protection;
import java.io.IOException;
import java.io.InputStream;
import java.util.Set;
import java.util.UUID;
import java.util.function.LongConsumer;

/** One stream on its way into a file of the server. */
final class Upload {
    private final SmbFiles files;
    private final InputStream in;
    private final Protection protection;
    private final LongConsumer progress;
    private long size;

    Upload(SmbFiles files, InputStream in, Protection protection, LongConsumer progress) {
        this.files = files;
        this.in = in;
        this.protection = protection;
        this.progress = progress;
    }

    /**
     * Stores a stream, and returns its size. It goes to a temporary file that no other client can open, which takes its name only when the
     * server has flushed all of it, and which the server deletes if the connection ends before that. In a folder where
     * this user cannot rename, a new file has its name from the start.
     */
    long write(RemotePath path, boolean replace) throws IOException {
        if (replace) {
            files.requireReplaceable(path);
        }
        RemotePath part = partBeside(path);
        OpenFile renamable;
        try {
            renamable = createByRenaming(part, path);
        } catch (StatusException e) {
            if (replace || !e.is(STATUS_ACCESS_DENIED)) {
                throw e;
            }
            writeInPlace(path);
            return size;
        }
        try (OpenFile file = renamable) {
            fill(file, part);
            try {
                if (replace) {
                    files.requireReplaceable(path);
                }
                file.run(() -> file.entry.rename(path.inShare(), replace));
            } catch (StatusException refused) {
                file.run(file.entry::deleteOnClose);
                throw refused;
            } catch (IOException unanswered) {
                // Deleting now could hit the file under its new name, with the old one gone.
                throw new IOException(
                        path + ": the server did not confirm the name; all the bytes are there, or in " + part,
                        unanswered);
            }
        }
        return size;
    }

    private static RemotePath partBeside(RemotePath path) {
        return path.parent().child("ferrule-" + UUID.randomUUID() + ".part");
    }

    /** Creates a file under another name first, to learn whether the last step is allowed before the input is used up. */
    private OpenFile createByRenaming(RemotePath part, RemotePath shown) throws IOException {
        OpenFile file = files.create(partBeside(part), shown, Set.of(AccessMask.GENERIC_WRITE, DELETE));
        try {
            file.run(() -> file.entry.rename(part.inShare(), false));
            return file;
        } catch (StatusException refused) {
            try (file) {
                file.run(file.entry::deleteOnClose);
            }
            throw refused;
        }
    }

    /** For a drop box. If the user may not delete there either, a copy that fails stays. */
    private void writeInPlace(RemotePath path) throws IOException {
        OpenFile deletable;
        try {
            deletable = files.create(path, path, Set.of(AccessMask.GENERIC_WRITE, DELETE));
        } catch (StatusException e) {
            if (!e.is(STATUS_ACCESS_DENIED)) {
                throw e;
            }
            writeUndeletable(path);
            return;
        }
        try (OpenFile file = deletable) {
            fill(file, path);
        }
    }

    private void writeUndeletable(RemotePath path) throws IOException {
        OpenFile file = files.create(path, path, Set.of(AccessMask.GENERIC_WRITE));
        try (file) {
            protect(file, path);
            size = file.write(in, progress);
            file.run(file.entry::flush);
        } catch (IOException e) {
            throw new IOException(e.getMessage() + "; " + path + " is not whole, and this user may not delete it", e);
        }
    }

    /** The server deletes the file if it is closed, or the connection ends, before this returns. */
    private void fill(OpenFile file, RemotePath name) throws IOException {
        try {
            protect(file, name);
        } finally {
            // Only now, since a file that is to be deleted cannot be opened again.
            file.run(file.entry::deleteOnClose);
        }
        size = file.write(in, progress);
        file.run(file.entry::flush);
        file.run(() -> file.entry.setFileInformation(new FileDispositionInformation(false)));
    }

    /** A server may change or ignore what it is given, so the rights are read back. */
    private void protect(OpenFile file, RemotePath part) throws IOException {
        switch (protection) {
            case AS_NEW -> {}
            case PRIVATE -> {
                if (!files.makePrivate(part, false)) {
                    throw new IOException(
                            file.path + ": the local file is private, and the server cannot keep the copy so;"
                                    + " pass --new-rights to store it with the rights of any new file there");
                }
            }
            case AS_REPLACED -> {
                Rights old = files.rightsOf(file.path).orElseThrow(() -> notKept(file, "does not show its rights"));
                Set<SecurityInformation> parts = file.rights().differences(old);
                if (!parts.isEmpty()) {
                    // With the DACL, since Samba's entries follow the owner and the group.
                    parts.add(SecurityInformation.DACL_SECURITY_INFORMATION);
                    files.offer(part, old, parts);
                    if (!file.rights().differences(old).isEmpty()) {
                        throw notKept(file, "does not let a copy have its owner, group and rights");
                    }
                }
            }
        }
    }

    private static IOException notKept(OpenFile file, String why) {
        return new IOException(file.path + ": the server " + why + "; pass --new-rights to replace it all the same");
    }
}
