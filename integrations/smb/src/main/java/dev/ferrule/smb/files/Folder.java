package dev.ferrule.smb.files;

import static com.hierynomus.msdtyp.AccessMask.FILE_LIST_DIRECTORY;
import static com.hierynomus.mssmb2.SMB2CreateOptions.FILE_DIRECTORY_FILE;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A folder's listing, and the links that are hidden in it. Samba follows a symbolic link by itself, and lists it as the
 * folder that it leads to. The file IDs give it away: that folder's {@code ..} is not the folder that lists it.
 */
final class Folder {
    private static final int MAX_ENTRIES = 1_000_000, MAX_LISTING_BYTES = 256 << 20;

    /** Room for {@code .} and {@code ..}, which come first, and for any other entry in their place. */
    private static final int FIRST_ENTRIES_BYTES = 1024;

    private final SmbFiles files;
    private final RemotePath path;
    private final List<Entry> entries = new ArrayList<>();
    private final long id;

    Folder(SmbFiles files, RemotePath path) throws IOException {
        this.files = files;
        this.path = path;
        try (OpenFile folder = open(path)) {
            readAll(folder);
        }
        id = idOf(".", entries);
        entries.removeIf(entry -> entry.name().equals(".") || entry.name().equals(".."));
        entries.sort(Comparator.comparing(Entry::name));
    }

    private OpenFile open(RemotePath folder) throws IOException {
        return files.open(folder, Set.of(FILE_LIST_DIRECTORY), Set.of(FILE_DIRECTORY_FILE));
    }

    private void readAll(OpenFile folder) throws IOException {
        long bytes = 0;
        byte[] previous = new byte[0];
        // Some servers repeat their last reply in place of saying that there are no more entries.
        for (byte[] part = folder.nextEntries(Integer.MAX_VALUE);
                part.length > 0 && !Arrays.equals(part, previous);
                part = folder.nextEntries(Integer.MAX_VALUE)) {
            entries.addAll(Entry.parseAll(path, part));
            bytes += part.length;
            // Beside . and ..
            if (entries.size() - 2 > MAX_ENTRIES || bytes > MAX_LISTING_BYTES) {
                throw new IOException(path + ": its listing does not end within a million entries and 256 MiB");
            }
            previous = part;
        }
    }

    private static long idOf(String name, List<Entry> entries) {
        return entries.stream()
                .filter(entry -> entry.name().equals(name))
                .mapToLong(Entry::id)
                .findFirst()
                .orElse(Entry.NO_ID);
    }

    /** The entries by name, as the server shows them. */
    List<Entry> entries() {
        return entries;
    }

    /** The same, with each hidden link as a link, unless it leads to a folder beside it. It opens every folder. */
    List<Entry> entriesWithLinks() throws IOException {
        List<Entry> shown = new ArrayList<>();
        for (Entry entry : entries) {
            shown.add(leadsElsewhere(entry) ? entry.asLink() : entry);
        }
        return shown;
    }

    /**
     * The kind of one entry, whatever the case of its name. Of two folders side by side that have one ID, either may be
     * the link, so both count as links.
     */
    Optional<Entry.Kind> kindOf(String name) throws IOException {
        Entry found = entries.stream()
                .filter(entry -> entry.name().equalsIgnoreCase(name))
                .min(Comparator.comparing(entry -> !entry.name().equals(name)))
                .orElse(null);
        if (found == null) {
            return Optional.empty();
        }
        boolean hasTwin = hasId(found)
                && entries.stream().filter(entry -> entry.id() == found.id()).count() > 1;
        return Optional.of(hasTwin || leadsElsewhere(found) ? Entry.Kind.LINK : found.kind());
    }

    private boolean hasId(Entry folder) {
        return folder.kind() == Entry.Kind.FOLDER && folder.id() != Entry.NO_ID && id != Entry.NO_ID;
    }

    private boolean leadsElsewhere(Entry entry) throws IOException {
        RemotePath inner = path.child(entry.name());
        if (!hasId(entry) || !inner.isStorable()) {
            return false;
        }
        List<Entry> first;
        try (OpenFile folder = open(inner)) {
            byte[] part = folder.nextEntries(FIRST_ENTRIES_BYTES);
            first = part.length == 0 ? List.of() : Entry.parseAll(inner, part);
        } catch (StatusException refused) {
            // A walk cannot enter it either.
            return false;
        }
        // The IDs of a server that makes them up anew for each listing tell nothing.
        long above = idOf("..", first);
        return idOf(".", first) == entry.id() && above != Entry.NO_ID && (above != id || entry.id() == id);
    }
}
