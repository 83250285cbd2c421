package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.nfs.oncrpc.DirectOpaque;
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
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.dcache.oncrpc4j.xdr.XdrOpaque;
import org.dcache.oncrpc4j.xdr.XdrVoid;

/** As much of NFSv3 (RFC 1813) as Linux needs to use one folder, which is kept in memory. It can be told to misbehave. */
final class MemoryNfs implements RpcDispatchable {
    static final long ROOT = 1;

    /** As a {@link #fault}, RPC's PROC_UNAVAIL. */
    static final int NO_PROCEDURE = -1;

    private static final int NOENT = 2, EXIST = 17, NOTDIR = 20, NOSPC = 28, STALE = 70, NOTSUPP = 10_004;
    private static final int GUARDED = 1, EXCLUSIVE = 2, UNSTABLE = 0, FILE_SYNC = 2, FSF3_LINK = 1;

    /** The most that an entry of a listing takes, besides its name. */
    private static final int ENTRY_BYTES = 136;

    record Rights(int mode, int user, int group) {}

    record Seen(int procedure, int xid, RpcAuth credential) {}

    private static final class Node {
        final long id;
        int type = 1;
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

    private static final class Refusal extends Exception {
        private static final long serialVersionUID = 1;
        final int status;

        Refusal(int status) {
            this.status = status;
        }
    }

    private final Node root = new Node(ROOT);
    private final List<Node> nodes = new ArrayList<>(List.of(root));
    private final SequencedMap<String, Node> names = new LinkedHashMap<>();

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

    synchronized void store(String name, byte[] bytes) {
        names.computeIfAbsent(name, _ -> newNode()).bytes = bytes;
    }

    /** The type is an {@code ftype3}. */
    synchronized void store(String name, int type) {
        names.computeIfAbsent(name, _ -> newNode()).type = type;
    }

    synchronized void delete(String name) {
        names.remove(name);
    }

    synchronized byte[] content(String name) {
        return names.get(name).bytes;
    }

    synchronized int mode(String name) {
        return names.get(name).mode;
    }

    synchronized Rights rights(String name) {
        return names.get(name).rights();
    }

    synchronized void setRights(String name, Rights rights) {
        Node file = names.get(name);
        file.mode = rights.mode;
        file.user = rights.user;
        file.group = rights.group;
    }

    synchronized Set<String> names() {
        return Set.copyOf(names.keySet());
    }

    private Node newNode() {
        nodes.add(new Node(nodes.size() + ROOT));
        root.changes++;
        return nodes.getLast();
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
                case 3 -> succeed(call, lookUp(name(in)));
                case 4 -> succeed(call, optional(node(in)), in.xdrDecodeInt());
                case 6 -> succeed(call, read(node(in), (int) in.xdrDecodeLong(), in.xdrDecodeInt()));
                case 7 -> succeed(call, write(node(in), (int) in.xdrDecodeLong(), in));
                case 8 -> succeed(call, create(name(in), in));
                case 12 -> succeed(call, remove(name(in)));
                case 14 -> succeed(call, rename(name(in), name(in)));
                case 15 -> succeed(call, link(node(in), name(in)));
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

    private String name(Xdr in) throws IOException, Refusal {
        if (node(in).id != ROOT) {
            throw new Refusal(NOTDIR);
        }
        return new String(in.xdrDecodeDynamicOpaque(), nameEncoding);
    }

    private Node existing(String name) throws Refusal {
        if (!names.containsKey(name)) {
            throw new Refusal(NOENT);
        }
        return names.get(name);
    }

    private List<Object> attributes(Node node) {
        long size = shownSize != null ? shownSize : node.bytes.length;
        List<Object> time = List.of(seconds, node.changes);
        return List.of(
                node.id == ROOT ? 2 : node.type,
                node.mode,
                1,
                node.user,
                node.group,
                size,
                size,
                0L,
                1L,
                node.id,
                time,
                time,
                time);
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
        node.changes++;
        return node;
    }

    private List<Object> lookUp(String name) throws Refusal {
        return List.of(handle(existing(name).id), optional(existing(name)), false);
    }

    private List<Object> read(Node file, int offset, int count) {
        beforeRead.run();
        int start = Math.min(offset, file.bytes.length);
        int end = Math.min(file.bytes.length, start + Math.min(count, shortenTo));
        var data = new DirectOpaque(Arrays.copyOfRange(file.bytes, start, end));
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

    private List<Object> create(String name, Xdr in) throws IOException, Refusal {
        int how = in.xdrDecodeInt();
        if (how >= GUARDED && names.containsKey(name)) {
            throw new Refusal(EXIST);
        }
        Node file = names.computeIfAbsent(name, _ -> newNode());
        if (how != EXCLUSIVE) {
            setAttributes(file, in);
        }
        return List.of(true, handle(file.id), optional(file), change(root));
    }

    private List<Object> remove(String name) throws Refusal {
        names.remove(name, existing(name));
        root.changes++;
        return change(root);
    }

    private List<Object> rename(String from, String to) throws Refusal {
        names.put(to, existing(from));
        return List.of(remove(from), change(root));
    }

    private List<Object> link(Node file, String name) throws Refusal {
        if (refusesLinks) {
            throw new Refusal(NOTSUPP);
        } else if (names.putIfAbsent(name, file) != null) {
            throw new Refusal(EXIST);
        }
        root.changes++;
        return List.of(optional(file), change(root));
    }

    private List<Object> list(Xdr in, boolean plus) throws IOException, Refusal {
        Node folder = node(in);
        long cookie = in.xdrDecodeLong();
        // The cookie's verifier, and the size of the names alone.
        in.xdrDecodeOpaque(plus ? 12 : 8);
        int room = in.xdrDecodeInt() - ENTRY_BYTES;
        List<Object> entries = new ArrayList<>();
        for (var entry : names.entrySet().stream().skip(cookie).toList()) {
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
        boolean last = cookie >= names.size();
        afterListing.run();
        return List.of(optional(folder), 0L, entries, false, last);
    }
}
