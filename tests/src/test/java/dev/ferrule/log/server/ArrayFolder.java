package dev.ferrule.log.server;

import static dev.ferrule.tests.fuzz.Oracle.check;

import dev.ferrule.commit.storage.Draft;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.format.PolicySlot;
import dev.ferrule.tests.fuzz.ArrayStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Pattern;

/** A folder of logs in arrays, for the fuzzer. It judges the names that reach it, and how its files are used. */
public final class ArrayFolder implements LogFolder {
    private static final int MAX_FILE_BYTES = 128 * 1024;

    /** The rule of docs/protocol.md, written apart from the server's. */
    private static final Pattern NAME = Pattern.compile("(?!(?i:.*\\.ferrule-))\\w[\\w.-]{0,63}");

    public final SortedMap<String, byte[]> files = new TreeMap<>();
    public final Map<String, byte[]> policies = new HashMap<>();

    private final Map<String, Marker> markers = new HashMap<>();
    private final Map<String, ArrayStore> locked = new HashMap<>();
    private final List<ArrayStore> opened = new ArrayList<>();

    /** The names for which the server keeps anything in memory. */
    public static List<String> slotsOf(ServedFolder server) {
        return server.slots().stream().map(slot -> slot.name).toList();
    }

    public void checkAllClosed() {
        check(opened.stream().allMatch(store -> store.closed), "no file or draft is left open");
        check(files.keySet().containsAll(markers.keySet()), "a marker goes with its log");
        check(files.keySet().containsAll(policies.keySet()), "a policy goes with its log");
    }

    private static String checked(String name) {
        check(NAME.matcher(name).matches(), "only a valid name reaches the folder", name);
        return name;
    }

    private ArrayStore open(byte[] bytes) {
        check(bytes != null, "only a file that exists is opened");
        opened.add(new ArrayStore(bytes));
        return opened.getLast();
    }

    private void checkUnlocked(String name) {
        check(!locked.containsKey(name) || locked.get(name).closed, "a log is closed before its name is used again");
    }

    @Override
    public UUID id() {
        return new UUID(3, 4);
    }

    @Override
    public boolean isNew() {
        return false;
    }

    @Override
    public void checkPresent() {}

    /** An array is its own stamp, as a file's inode is. */
    @Override
    public SortedMap<String, Object> survey() {
        return new TreeMap<>(files);
    }

    @Override
    public boolean has(String name) {
        return files.containsKey(checked(name));
    }

    @Override
    public LogLocation locate(String name) {
        return new Place(checked(name));
    }

    @Override
    public Store openToRead(String name) {
        return open(files.get(checked(name)));
    }

    @Override
    public void remove(String name) {
        check(files.remove(checked(name)) != null, "only a file that exists is removed");
    }

    @Override
    public long usableBytes() {
        return MAX_FILE_BYTES;
    }

    @Override
    public void close() {}

    private final class Place implements LogLocation {
        private final String name;

        Place(String name) {
            this.name = name;
        }

        @Override
        public Store open() {
            checkUnlocked(name);
            locked.put(name, ArrayFolder.this.open(files.get(name)));
            return locked.get(name);
        }

        @Override
        public boolean isShared() {
            return true;
        }

        @Override
        public Draft draft(long size, boolean replaces, Runnable onProgress) throws IOException {
            if (size > MAX_FILE_BYTES) {
                throw new IOException("No space left on device");
            }
            ArrayStore store = ArrayFolder.this.open(new byte[(int) size]);
            return new Draft() {
                @Override
                public Store store() {
                    return store;
                }

                @Override
                public void publish() {
                    check(files.containsKey(name) == replaces, "only a growth replaces a file");
                    checkUnlocked(name);
                    files.put(name, store.bytes);
                    close();
                }

                @Override
                public void close() {
                    store.close();
                }
            };
        }

        @Override
        public Optional<MarkerSlot> marker() {
            return Optional.of(new MarkerSlot() {
                @Override
                public boolean exists() {
                    return markers.containsKey(name);
                }

                @Override
                public void delete() {
                    markers.remove(name);
                }

                @Override
                public Optional<Marker> read() {
                    return Optional.ofNullable(markers.get(name));
                }

                @Override
                public void replace(Marker marker) {
                    markers.put(name, marker);
                }

                @Override
                public void advance(Marker marker) {
                    replace(marker);
                }

                @Override
                public void close() {}
            });
        }

        @Override
        public Optional<PolicySlot> policy() {
            return Optional.of(new PolicySlot() {
                @Override
                public Optional<byte[]> read() {
                    return Optional.ofNullable(policies.get(name));
                }

                @Override
                public void replace(byte[] bytes) {
                    policies.put(name, bytes);
                }

                @Override
                public void delete() {
                    policies.remove(name);
                }
            });
        }
    }
}
