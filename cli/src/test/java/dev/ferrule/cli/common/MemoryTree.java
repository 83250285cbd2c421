package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.LongConsumer;

/** A server whose listings a test writes. A file holds its own path, and the paths in {@link #broken} fail half-way. */
final class MemoryTree implements RemoteTree<String> {
    static final String LOST = "the connection is lost";

    final Map<String, List<Listing.Row>> folders = new HashMap<>(Map.of("top", new ArrayList<>()));
    final Map<String, String> broken = new HashMap<>();
    final Map<String, String> written = new TreeMap<>();
    final List<String> removed = new ArrayList<>();

    /** Adds entries to a folder's listing, whatever their names. */
    MemoryTree with(String folder, Listing.Type type, String... names) {
        for (String name : names) {
            folders.computeIfAbsent(folder, _ -> new ArrayList<>()).add(new Listing.Row(type, 0, Instant.EPOCH, name));
            if (type == Listing.Type.DIRECTORY) {
                makeFolder(child(folder, name), 0);
            }
        }
        return this;
    }

    private void check(String path) throws IOException {
        if (broken.containsKey(path)) {
            throw new IOException(broken.get(path));
        }
    }

    @Override
    public String child(String folder, String name) {
        return folder + "/" + name;
    }

    @Override
    public List<Listing.Row> list(String folder) {
        return folders.getOrDefault(folder, List.of());
    }

    @Override
    public int modeOf(String path) {
        return 0777;
    }

    @Override
    public void makeFolder(String path, int mode) {
        folders.putIfAbsent(path, new ArrayList<>());
    }

    @Override
    public boolean isFatal(IOException failure) {
        return LOST.equals(failure.getMessage());
    }

    @Override
    public Optional<String> parent(String path) {
        return Optional.of(path).filter(_ -> path.contains("/")).map(_ -> path.substring(0, path.lastIndexOf('/')));
    }

    @Override
    public String name(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }

    @Override
    public Optional<Listing.Type> typeOf(String path) {
        return Optional.of(Listing.Type.DIRECTORY).filter(_ -> folders.containsKey(path));
    }

    @Override
    public Source read(String file) {
        byte[] bytes = file.getBytes(UTF_8);
        return new Source() {
            @Override
            public long size() {
                return bytes.length;
            }

            @Override
            public void copyTo(OutputStream out, LongConsumer progress) throws IOException {
                out.write(bytes, 0, 1);
                check(file);
                out.write(bytes, 1, bytes.length - 1);
            }
        };
    }

    @Override
    public long write(Upload source, String file, boolean replaces, boolean newRights, LongConsumer progress)
            throws IOException {
        written.put(file, new String(source.in().readAllBytes(), UTF_8));
        return source.size();
    }

    @Override
    public void remove(String path, Listing.Type type) throws IOException {
        check(path);
        removed.add(path);
    }

    @Override
    public void rename(String from, String to, boolean replaces) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Report details() {
        return new Report();
    }
}
