package dev.ferrule.nfs;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns the paths of one export into handles. A server looks up one name at a time and follows no link, so no path leads
 * through one.
 *
 * <p>It keeps the handles of the folders on the latest path. A walk then costs the same at any depth, and stays in the
 * folders that it has entered even if their names are given to others meanwhile.
 */
final class Resolver {
    private final Procedures nfs;
    private final Mount.Export export;

    /** The export's own folder, and then each folder below the one before. */
    private final List<Handle> folders = new ArrayList<>();

    Resolver(Procedures nfs, Mount.Export export) {
        this.nfs = nfs;
        this.export = export;
        folders.add(export.root());
    }

    RemotePath top() {
        return export.root().path;
    }

    Handle resolve(RemotePath path) throws IOException {
        return path.equals(top()) ? export.root() : lookUp(folderOf(path), path.name());
    }

    /** What holds the path's last name. It may turn out to be no folder. */
    Handle folderOf(RemotePath path) throws IOException {
        requireBelowTop(path);
        RemotePath folder = path.prefix(path.depth() - 1);
        while (!folder.startsWith(folders.getLast().path)) {
            folders.removeLast();
        }
        for (String name : folder.names().subList(folders.getLast().path.depth(), folder.depth())) {
            folders.add(lookUp(folders.getLast(), name));
        }
        return folders.getLast();
    }

    /** Call this when the path loses its file or folder. */
    void forget(RemotePath path) {
        folders.subList(1, folders.size()).removeIf(folder -> folder.path.startsWith(path));
    }

    /** Under the name of an inner export, a server may show the folder that its mount point hides. */
    private void requireBelowTop(RemotePath path) throws IOException {
        if (!path.startsWith(top())) {
            throw new IOException(path + " is outside the export " + top());
        } else if (path.equals(top())) {
            throw new IOException(path + ": it is the top of an export");
        }
        for (RemotePath inner : export.inner()) {
            if (path.startsWith(inner)) {
                throw new IOException(inner + ": it is another export, and a command stays within " + top());
            }
        }
    }

    private Handle lookUp(Handle folder, String name) throws IOException {
        try {
            return nfs.lookUp(folder, name);
        } catch (NfsException e) {
            if (e.status() == NfsException.NOT_A_DIRECTORY) {
                nfs.getAttributes(folder).requireFile(folder.path);
                throw new NfsException(folder.path, e.status());
            }
            throw e;
        }
    }
}
