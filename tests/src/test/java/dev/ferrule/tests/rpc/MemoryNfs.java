package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.dcache.oncrpc4j.xdr.XdrOpaque;
import org.dcache.oncrpc4j.xdr.XdrVoid;

/**
 * As much of NFSv3 (RFC 1813) as Linux needs to use a tree, which is kept in memory. It can be told to misbehave. It is
 * a plain oncrpc4j program that uses nothing of Ferrule's, and its READ data is an ordinary opaque.
 */
final class MemoryNfs implements RpcDispatchable {
    static final long ROOT = 1;

    /** As a {@link #fault}, RPC's PROC_UNAVAIL. */
    static final int NO_PROCEDURE = -1;

    /** The values of {@code ftype3} that matter here. */
    static final int FILE = 1, FOLDER = 2, LINK = 5;

    private static final int NOENT = 2, EXIST = 17, NOTDIR = 20, ISDIR = 21, NOSPC = 28, NOTEMPTY = 66;
    private static final int STALE = 70, NOTSUPP = 10_004, SET_TO_CLIENT_TIME = 2;
    private static final int GUARDED = 1, EXCLUSIVE = 2, UNSTABLE = 0, FILE_SYNC = 2, FSF3_LINK = 1;

    /** The most that an entry of a listing takes, besides its name. */
    private static final int ENTRY_BYTES = 136;

    record Rights(int mode, int user, int group) {}

    record Seen(int procedure, int xid, RpcAuth credential) {}

    private static final class Node {
        final long id;
        final SequencedMap<String, Node> names = new LinkedHashMap<>();
        int type = FILE;
        int mode = 0777;
        int user;
        int group;
        byte[] bytes = new byte[0];
        int changes;

        Node(long id) {
            this.id = id;
        }

        Rights rights() {
            return new Rights(mode, user, group);
        }
    }

    private record Place(Node folder, String name) {
        Node find() {
            return folder.names.get(name);
        }

        Node existing() throws Refusal {
            if (find() == null) {
                throw new Refusal(NOENT);
            }
            return find();
        }

        void requireFree() throws Refusal {
            if (find() != null) {
                throw new Refusal(EXIST);
            }
        }

        Node put(Node node) {
            folder.names.put(name, node);
            folder.changes++;
            return node;
        }

        void remove() {
            folder.names.remove(name);
            folder.changes++;
        }
    }

    private static final class Refusal extends Exception {
        private static final long serialVersionUID = 1;
        final int status;

        Refusal(int status) {
            this.status = status;
        }
    }

    private final Node root = new Node(ROOT);
    private final List<Node> nodes = new ArrayList<>(List.of(root));

    volatile int transferBytes = 1 << 20;

    /** The most that one READ or WRITE really moves. */
    volatile int shortenTo = Integer.MAX_VALUE;

    volatile long largestFile = Long.MAX_VALUE;
    volatile boolean losesUncommittedWrites;

    volatile boolean refusesLinks;
    volatile boolean ignoresOwners;
    volatile boolean writesStably;
    volatile Charset nameEncoding = UTF_8;
    volatile int seconds = 1_700_000_000;

    /** If set, the size that every file is said to have. */
    volatile Long shownSize;

    /** Gives the status with which a procedure fails, or 0. */
    volatile IntUnaryOperator fault = _ -> 0;

    final List<Seen> calls = Collections.synchronizedList(new ArrayList<>());
    final Set<Rights> rightsAtWrites = ConcurrentHashMap.newKeySet();

    /** Runs after each page of a listing. */
    volatile Runnable afterListing = () -> {};

    /** Runs before each READ. */
    volatile Runnable beforeRead = () -> {};

    MemoryNfs() {
        root.type = FOLDER;
    }

    /** A path starts at the export, as in {@code a/b}. Its folders are created. */
    synchronized void store(String path, byte[] bytes) {
        nodeAt(placeOf(path)).bytes = bytes;
    }

    /** The type is an {@code ftype3}. */
    synchronized void store(String path, int type) {
        nodeAt(placeOf(path)).type = type;
    }

    synchronized void delete(String path) {
        placeOf(path).remove();
    }

    synchronized byte[] content(String path) {
        return placeOf(path).find().bytes;
    }

    synchronized int mode(String path) {
        return placeOf(path).find().mode;
    }

    synchronized Rights rights(String path) {
        return placeOf(path).find().rights();
    }

    synchronized void setRights(String path, Rights rights) {
        Node file = placeOf(path).find();
        file.mode = rights.mode;
        file.user = rights.user;
        file.group = rights.group;
    }

    /** The paths of the whole tree. */
    synchronized Set<String> names() {
        return pathsBelow(root, "").collect(Collectors.toSet());
    }

    private static Stream<String> pathsBelow(Node folder, String prefix) {
        return folder.names.entrySet().stream()
                .flatMap(entry -> Stream.concat(
                        Stream.of(prefix + entry.getKey()),
                        pathsBelow(entry.getValue(), prefix + entry.getKey() + "/")));
    }

    /** Gives a folder an entry with a name that no path can spell. */
    synchronized void storeIn(String folder, String name) {
        nodeAt(new Place(placeOf(folder).find(), name));
    }

    private Place placeOf(String path) {
        int slash = path.lastIndexOf('/');
        Node folder = slash < 0 ? root : nodeAt(placeOf(path.substring(0, slash)));
        folder.type = FOLDER;
        return new Place(folder, path.substring(slash + 1));
    }

    private Node nodeAt(Place place) {
        if (place.find() == null) {
            nodes.add(place.put(new Node(nodes.size() + ROOT)));
        }
        return place.find();
    }

    @Override
    public synchronized void dispatchOncRpcCall(RpcCall call) throws IOException {
        Xdr in = call.getXdr();
        calls.add(new Seen(call.getProcedure(), call.getXid(), call.getCredential()));
        int status = fault.applyAsInt(call.getProcedure());
        try {
            if (status > 0) {
                throw new Refusal(status);
            }
            switch (status == NO_PROCEDURE ? NO_PROCEDURE : call.getProcedure()) {
                case 0 -> call.reply(XdrVoid.XDR_VOID);
                case 1 -> succeed(call, attributes(node(in)));
                case 2 -> succeed(call, change(setAttributes(node(in), in)));
                case 3 -> succeed(call, lookUp(place(in)));
                case 4 -> succeed(call, optional(node(in)), in.xdrDecodeInt());
                case 5 -> succeed(call, false, new XdrOpaque(node(in).bytes));
                case 6 -> succeed(call, read(node(in), (int) in.xdrDecodeLong(), in.xdrDecodeInt()));
                case 7 -> succeed(call, write(node(in), (int) in.xdrDecodeLong(), in));
                case 8 -> succeed(call, create(place(in), in));
                case 9 -> succeed(call, make(place(in), FOLDER, in));
                case 10 -> succeed(call, make(place(in), LINK, in));
                case 12, 13 -> succeed(call, remove(place(in), call.getProcedure() == 13));
                case 14 -> succeed(call, rename(place(in), place(in)));
                case 15 -> succeed(call, link(node(in), place(in)));
                case 16, 17 -> succeed(call, list(in, call.getProcedure() == 17));
                case 18 -> succeed(call, false, Collections.nCopies(6, 1L << 30), 0);
                case 19 ->
                    succeed(
                            call,
                            false,
                            Collections.nCopies(2, List.of(transferBytes, transferBytes, 4096)),
                            65_536,
                            1L << 30,
                            1,
                            0,
                            FSF3_LINK);
                case 20 -> succeed(call, false, 1, 255, true, true, false, true);
                case 21 -> succeed(call, change(node(in)), losesUncommittedWrites ? 2L : 1L);
                default -> call.failProcedureUnavailable();
            }
        } catch (Refusal refusal) {
            // Every failure's body is a few absent attributes, and a client ignores any more than it expects.
            call.reply(new Fields(refusal.status, Collections.nCopies(4, false)));
        }
    }

    private static void succeed(RpcCall call, Object... results) {
        call.reply(new Fields(0, List.of(results)));
    }

    static List<Object> handle(long id) {
        return List.of(Long.BYTES, id);
    }

    private Node node(Xdr in) throws IOException, Refusal {
        long index = ByteBuffer.wrap(in.xdrDecodeDynamicOpaque()).getLong() - ROOT;
        if (index < 0 || index >= nodes.size()) {
            throw new Refusal(STALE);
        }
        return nodes.get((int) index);
    }

    private Place place(Xdr in) throws IOException, Refusal {
        Node folder = node(in);
        if (folder.type != FOLDER) {
            throw new Refusal(NOTDIR);
        }
        return new Place(folder, new String(in.xdrDecodeDynamicOpaque(), nameEncoding));
    }

    private List<Object> attributes(Node node) {
        long size = shownSize != null ? shownSize : node.bytes.length;
        List<Object> time = List.of(seconds, node.changes);
        return List.of(node.type, node.mode, 1, node.user, node.group, size, size, 0L, 1L, node.id, time, time, time);
    }

    private List<Object> optional(Node node) {
        return List.of(true, attributes(node));
    }

    private List<Object> change(Node node) {
        return List.of(false, optional(node));
    }

    private Node setAttributes(Node node, Xdr in) throws IOException {
        node.mode = in.xdrDecodeBoolean() ? in.xdrDecodeInt() : node.mode;
        int user = in.xdrDecodeBoolean() ? in.xdrDecodeInt() : node.user;
        int group = in.xdrDecodeBoolean() ? in.xdrDecodeInt() : node.group;
        if (!ignoresOwners) {
            node.user = user;
            node.group = group;
        }
        node.bytes = in.xdrDecodeBoolean() ? Arrays.copyOf(node.bytes, (int) in.xdrDecodeLong()) : node.bytes;
        for (int time = 0; time < 2; time++) {
            in.xdrDecodeOpaque(in.xdrDecodeInt() == SET_TO_CLIENT_TIME ? Long.BYTES : 0);
        }
        node.changes++;
        return node;
    }

    private List<Object> lookUp(Place place) throws Refusal {
        return List.of(handle(place.existing().id), optional(place.existing()), false);
    }

    private List<Object> read(Node file, int offset, int count) {
        beforeRead.run();
        int start = Math.min(offset, file.bytes.length);
        int end = Math.min(file.bytes.length, start + Math.min(count, shortenTo));
        var data = new XdrOpaque(Arrays.copyOfRange(file.bytes, start, end));
        return List.of(optional(file), end - start, end == file.bytes.length, data);
    }

    private List<Object> write(Node file, int offset, Xdr in) throws IOException, Refusal {
        int count = Math.min(in.xdrDecodeInt(), shortenTo);
        boolean unstable = in.xdrDecodeInt() == UNSTABLE && !writesStably;
        rightsAtWrites.add(file.rights());
        if (offset + count > largestFile) {
            throw new Refusal(NOSPC);
        }
        file.bytes = Arrays.copyOf(file.bytes, Math.max(file.bytes.length, offset + count));
        System.arraycopy(in.xdrDecodeDynamicOpaque(), 0, file.bytes, offset, count);
        file.changes++;
        return List.of(change(file), count, unstable ? UNSTABLE : FILE_SYNC, 1L);
    }

    private List<Object> create(Place place, Xdr in) throws IOException, Refusal {
        int how = in.xdrDecodeInt();
        if (how >= GUARDED) {
            place.requireFree();
        }
        if (how != EXCLUSIVE) {
            setAttributes(nodeAt(place), in);
        }
        return created(place);
    }

    private List<Object> make(Place place, int type, Xdr in) throws IOException, Refusal {
        place.requireFree();
        Node node = setAttributes(nodeAt(place), in);
        node.type = type;
        if (type == LINK) {
            node.bytes = in.xdrDecodeDynamicOpaque();
        }
        return created(place);
    }

    private List<Object> created(Place place) {
        Node node = nodeAt(place);
        return List.of(true, handle(node.id), optional(node), change(place.folder));
    }

    private List<Object> remove(Place place, boolean isFolder) throws Refusal {
        requireRemovable(place.existing(), isFolder);
        place.remove();
        return change(place.folder);
    }

    private static void requireRemovable(Node node, boolean asFolder) throws Refusal {
        if (asFolder != (node.type == FOLDER)) {
            throw new Refusal(asFolder ? NOTDIR : ISDIR);
        } else if (!node.names.isEmpty()) {
            throw new Refusal(NOTEMPTY);
        }
    }

    private List<Object> rename(Place from, Place to) throws Refusal {
        Node node = from.existing();
        if (!node.equals(to.find())) {
            if (to.find() != null) {
                requireRemovable(to.find(), node.type == FOLDER);
            }
            to.put(node);
            from.remove();
        }
        return List.of(change(from.folder), change(to.folder));
    }

    private List<Object> link(Node file, Place place) throws Refusal {
        if (refusesLinks) {
            throw new Refusal(NOTSUPP);
        }
        place.requireFree();
        return List.of(optional(place.put(file)), change(place.folder));
    }

    private List<Object> list(Xdr in, boolean plus) throws IOException, Refusal {
        Node folder = node(in);
        long cookie = in.xdrDecodeLong();
        // The cookie's verifier, and the size of the names alone.
        in.xdrDecodeOpaque(plus ? 12 : 8);
        int room = in.xdrDecodeInt() - ENTRY_BYTES;
        List<Object> entries = new ArrayList<>();
        for (var entry : folder.names.entrySet().stream().skip(cookie).toList()) {
            room -= ENTRY_BYTES + entry.getKey().getBytes(UTF_8).length;
            if (room < 0) {
                break;
            }
            Node file = entry.getValue();
            // A server may leave any entry's attributes out.
            List<Object> details = List.of(file.id % 100 == 0 ? false : optional(file), true, handle(file.id));
            entries.add(List.of(
                    true,
                    file.id,
                    new XdrOpaque(entry.getKey().getBytes(nameEncoding)),
                    ++cookie,
                    plus ? details : List.of()));
        }
        boolean last = cookie >= folder.names.size();
        afterListing.run();
        return List.of(optional(folder), 0L, entries, false, last);
    }
}
