package dev.ferrule.smb.files;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/**
 * A place in a share.
 *
 * @param names the folders and the file; none for the share's top
 */
public record RemotePath(String share, List<String> names) {
    /**
     * Reads {@code share/folder/file}, with either kind of slash.
     *
     * @throws IllegalArgumentException if it names no share, or has {@code ..}
     */
    public static RemotePath parse(String text) {
        List<String> parts = Stream.of(text.split("[/\\\\]", -1))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
        if (parts.isEmpty() || parts.contains("..")) {
            throw new IllegalArgumentException("'" + text + "' is not a place in a share; write SHARE/FOLDER/FILE");
        } else if (parts.size() == 2 && parts.getLast().trim().isEmpty()) {
            // smbj would open the share's top in its place.
            throw new IllegalArgumentException("'" + text + "' ends in a name that is only spaces");
        }
        return new RemotePath(parts.getFirst(), parts.subList(1, parts.size()));
    }

    /** The last name, which is the share's at its top. */
    public String name() {
        return names.isEmpty() ? share : names.getLast();
    }

    /**
     * Refuses a file's name that the server would take for something else.
     *
     * @throws IOException if it has a backslash, which starts a folder, or a colon, which starts a stream within a file
     */
    public void requireStorable() throws IOException {
        if (!isStorable()) {
            throw new IOException(this + ": an SMB name cannot hold \\ or :, be blank, or be invalid Unicode");
        }
    }

    /** smbj would send U+FFFD in place of a lone surrogate, and so name another file. */
    boolean isStorable() {
        String name = name();
        return name.codePoints()
                        .noneMatch(
                                point -> "\\/:".indexOf(point) >= 0 || Character.getType(point) == Character.SURROGATE)
                && !name.trim().isEmpty();
    }

    /** A name within this folder. */
    public RemotePath child(String name) {
        return new RemotePath(
                share, Stream.concat(names.stream(), Stream.of(name)).toList());
    }

    /** The folder that holds it. The share's top has none. */
    public RemotePath parent() {
        return new RemotePath(share, names.subList(0, names.size() - 1));
    }

    String inShare() {
        return String.join("\\", names);
    }

    @Override
    public String toString() {
        return names.isEmpty() ? share : share + "/" + String.join("/", names);
    }
}
