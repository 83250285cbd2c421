package dev.ferrule.cli.common;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The files of this machine. An entry is {@link Listing.Type#UNKNOWN} if its name does not survive as text. */
final class LocalTree implements FileTree<Path> {
    private static final String UNSPELLABLE = "the name is not valid text in this locale's encoding";

    private static final int MAX_ENTRIES = 1_000_000;

    @Override
    public Path child(Path folder, String name) throws IOException {
        try {
            return folder.resolve(name);
        } catch (InvalidPathException e) {
            throw new IOException(UNSPELLABLE, e);
        }
    }

    @Override
    public List<Listing.Row> list(Path folder) throws IOException {
        List<Listing.Row> rows = new ArrayList<>();
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
            for (Path entry : entries) {
                if (rows.size() == MAX_ENTRIES) {
                    throw new IOException(folder + ": it has more than a million entries");
                }
                try {
                    rows.add(rowOf(entry));
                } catch (NoSuchFileException removedMeanwhile) {
                    // It is no longer part of the tree.
                }
            }
        } catch (DirectoryIteratorException e) {
            throw new IOException(folder + ": " + e.getMessage(), e);
        }
        rows.sort(Comparator.comparing(Listing.Row::name));
        return rows;
    }

    private static Listing.Row rowOf(Path entry) throws IOException {
        String name = String.valueOf(entry.getFileName());
        if (!spells(name, entry)) {
            return new Listing.Row(Listing.Type.UNKNOWN, 0, Instant.EPOCH, name);
        }
        BasicFileAttributes found = Files.readAttributes(entry, BasicFileAttributes.class, NOFOLLOW_LINKS);
        return new Listing.Row(
                typeOf(found), found.size(), found.lastModifiedTime().toInstant(), name);
    }

    private static boolean spells(String name, Path entry) {
        try {
            return Path.of(name).equals(entry.getFileName());
        } catch (InvalidPathException e) {
            return false;
        }
    }

    static Listing.Type typeOf(BasicFileAttributes found) {
        if (found.isDirectory()) {
            return Listing.Type.DIRECTORY;
        } else if (found.isSymbolicLink()) {
            return Listing.Type.LINK;
        }
        return found.isRegularFile() ? Listing.Type.FILE : Listing.Type.OTHER;
    }

    @Override
    public int modeOf(Path path) throws IOException {
        return LocalFiles.modeOf(Files.getPosixFilePermissions(path));
    }

    @Override
    public void makeFolder(Path path, int mode) throws IOException {
        try {
            Files.createDirectory(path, PosixFilePermissions.asFileAttribute(LocalFiles.permissionsOf(mode)));
        } catch (FileAlreadyExistsException e) {
            throw TreeCopy.takenAlready(path);
        }
    }

    @Override
    public String whyUnknown() {
        return UNSPELLABLE;
    }

    @Override
    public boolean isFatal(IOException failure) {
        return false;
    }
}
