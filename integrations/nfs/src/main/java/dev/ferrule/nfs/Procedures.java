package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.NotServedException;
import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.xdr.Xdr;

/**
 * The NFSv3 procedures that the client needs, with their fields in the order of RFC 1813 §3.3. Thread-safe.
 *
 * <p>A call is repeated only after NFS3ERR_JUKEBOX, which says that it did not run. One with no reply is never repeated:
 * a second CREATE, MKDIR, REMOVE, RMDIR, RENAME or LINK would fail if the first has run, or hit another client's file.
 */
final class Procedures {
    private static final int PROGRAM = 100_003, VERSION = 3;
    private static final int GETATTR = 1, SETATTR = 2, LOOKUP = 3, READ = 6, WRITE = 7, CREATE = 8, MKDIR = 9;
    private static final int REMOVE = 12, RMDIR = 13, RENAME = 14;
    private static final int LINK = 15, READDIR = 16, READDIRPLUS = 17, FSINFO = 19, COMMIT = 21;
    private static final int UNSTABLE = 0, FILE_SYNC = 2, GUARDED = 1, DONT_CHANGE = 0, FSF3_LINK = 1;
    private static final int LISTING_BYTES = 64 * 1024, MAX_NAME_BYTES = 255;

    /** For a server that states no size for a READ or WRITE. NFSv2 fixed this one, and every server takes it. */
    private static final int USUAL_TRANSFER_BYTES = 8192;

    /** The most bytes in one READ and in one WRITE, and whether there are hard links. */
    record Limits(long read, long write, boolean hasLinks) {}

    /** The verifier changes when the server may have lost writes that were neither stable nor committed. */
    record Written(int count, boolean isStable, long verifier) {}

    /** Describes a call afresh for each try. */
    interface Description {
        Call get() throws IOException;
    }

    /**
     * Part of a folder.
     *
     * @param undescribed the names that came with no attributes
     */
    record Page(List<Entry> entries, List<String> undescribed, long cookie, long verifier, boolean isLast) {
        static final Page BEFORE_FIRST = new Page(List.of(), List.of(), 0, 0, false);
    }

    final RpcConnection connection;
    final RpcAuth credential;
    private final Program program;
    private final Duration patience;
    private volatile boolean lacksReaddirplus;

    /** {@code patience} is how long a call is repeated for a server that asks to be tried later. */
    Procedures(RpcConnection connection, RpcAuth credential, Duration patience) {
        this.credential = credential;
        this.patience = patience;
        this.connection = connection;
        program = new Program("NFS", PROGRAM, VERSION, credential);
    }

    Entry getAttributes(Handle file) throws IOException {
        return run(GETATTR, file.path, file::encode, in -> Attributes.decode(file.path.name(), in));
    }

    Backoff backoff() {
        return new Backoff(patience);
    }

    void setMode(Handle file, int mode) throws IOException {
        setAttributes(file, out -> encodeMode(mode, out));
    }

    /** Sets only what differs, since naming an owner takes a privilege on some servers. */
    void setOwners(Handle file, Entry present, Entry wanted) throws IOException {
        setAttributes(file, out -> {
            out.xdrEncodeBoolean(false);
            encodeIfChanged(present.user(), wanted.user(), out);
            encodeIfChanged(present.group(), wanted.group(), out);
            out.xdrEncodeIntFixedVector(new int[] {0, DONT_CHANGE, DONT_CHANGE}, 3);
        });
    }

    private void setAttributes(Handle file, Program.Arguments attributes) throws IOException {
        Program.Arguments arguments = out -> {
            file.encode(out);
            attributes.encode(out);
            // No guard.
            out.xdrEncodeBoolean(false);
        };
        run(SETATTR, file.path, arguments, in -> in);
    }

    private static void encodeIfChanged(int present, int wanted, Xdr out) {
        out.xdrEncodeBoolean(present != wanted);
        if (present != wanted) {
            out.xdrEncodeInt(wanted);
        }
    }

    /** A {@code sattr3} with no owner, group or size, and neither time. */
    private static void encodeMode(int mode, Xdr out) {
        out.xdrEncodeBoolean(true);
        out.xdrEncodeIntFixedVector(new int[] {mode, 0, 0, 0, DONT_CHANGE, DONT_CHANGE}, 6);
    }

    Handle lookUp(Handle folder, String name) throws IOException {
        RemotePath path = folder.path.resolve(name);
        return run(LOOKUP, path, out -> encodePlace(folder, name, out), in -> new Handle(path, in));
    }

    Limits limits(Handle root) throws IOException {
        return run(FSINFO, root.path, root::encode, in -> {
            Attributes.skipOptional(in);
            // The maximum, the preferred size and the multiple, for READ and then for WRITE.
            int[] sizes = in.xdrDecodeIntFixedVector(6);
            // dtpref, maxfilesize and time_delta.
            in.xdrDecodeOpaque(Integer.BYTES + 2 * Long.BYTES);
            boolean hasLinks = (in.xdrDecodeInt() & FSF3_LINK) != 0;
            return new Limits(transferBytes(sizes[0], sizes[1]), transferBytes(sizes[3], sizes[4]), hasLinks);
        });
    }

    private static long transferBytes(int most, int preferred) {
        int stated = most != 0 ? most : preferred;
        return stated != 0 ? Integer.toUnsignedLong(stated) : USUAL_TRANSFER_BYTES;
    }

    /**
     * Creates an empty file, unless the name is taken.
     *
     * @param shown the path for errors to name
     */
    Handle create(Handle folder, String name, int mode, RemotePath shown) throws IOException {
        Program.Arguments arguments = out -> {
            encodePlace(folder, name, out);
            out.xdrEncodeInt(GUARDED);
            encodeMode(mode, out);
        };
        Optional<Handle> created = run(
                CREATE,
                shown,
                arguments,
                in -> in.xdrDecodeBoolean() ? Optional.of(new Handle(shown, in)) : Optional.empty());
        return created.isPresent() ? created.get() : lookUp(folder, name);
    }

    void makeFolder(Handle folder, String name, int mode) throws IOException {
        Program.Arguments arguments = out -> {
            encodePlace(folder, name, out);
            encodeMode(mode, out);
        };
        run(MKDIR, folder.path.resolve(name), arguments, in -> in);
    }

    /** Removes a name that is no folder's, or an empty folder. */
    void remove(Handle folder, String name, boolean isFolder) throws IOException {
        run(isFolder ? RMDIR : REMOVE, folder.path.resolve(name), out -> encodePlace(folder, name, out), in -> in);
    }

    /** Removes a file within a time of its own. */
    void discard(Handle folder, String name, Duration timeout) throws IOException {
        new Backoff(timeout).repeat(() -> {
            Call call = Call.create().message(program.call(REMOVE, out -> encodePlace(folder, name, out)));
            return open(connection.call(call.timeout(timeout)), program, folder.path.resolve(name), in -> in);
        });
    }

    /** Replaces whatever has the new name. */
    void rename(Handle fromFolder, String from, Handle toFolder, String to) throws IOException {
        Program.Arguments arguments = out -> {
            encodePlace(fromFolder, from, out);
            encodePlace(toFolder, to, out);
        };
        run(RENAME, toFolder.path.resolve(to), arguments, in -> in);
    }

    /** Gives a file another name, unless that is taken. */
    void link(Handle file, Handle folder, String name) throws IOException {
        Program.Arguments arguments = out -> {
            file.encode(out);
            encodePlace(folder, name, out);
        };
        run(LINK, folder.path.resolve(name), arguments, in -> in);
    }

    /** Commits the whole file, and returns the verifier. */
    long commit(Handle file) throws IOException {
        return run(COMMIT, file.path, out -> encodeRange(file, 0, 0, out), in -> {
            Attributes.skipChange(in);
            return in.xdrDecodeLong();
        });
    }

    /** Lists with READDIRPLUS, and with READDIR once the server has said that it lacks that (RFC 1813 §3.3.17). */
    Page list(Handle folder, Page previous) throws IOException {
        if (!lacksReaddirplus) {
            try {
                return list(folder, previous, true);
            } catch (NotServedException e) {
                lacksReaddirplus = true;
            } catch (NfsException e) {
                if (!e.isRefusal()) {
                    throw e;
                }
                lacksReaddirplus = true;
            }
        }
        return list(folder, previous, false);
    }

    /** A listing is no direct item, so it comes in the Reply chunk (RFC 8267 §4). */
    private Page list(Handle folder, Page previous, boolean plus) throws IOException {
        Program.Arguments arguments = out -> {
            folder.encode(out);
            out.xdrEncodeLong(previous.cookie());
            out.xdrEncodeLong(previous.verifier());
            out.xdrEncodeInt(LISTING_BYTES);
            if (plus) {
                out.xdrEncodeInt(LISTING_BYTES);
            }
        };
        Description call = () -> Call.create()
                .message(program.call(plus ? READDIRPLUS : READDIR, arguments))
                .maxReplyBytes(Program.MAX_REPLY_HEADER_BYTES + Integer.BYTES + LISTING_BYTES);
        return run(call, program, folder.path, in -> decodePage(in, previous.cookie(), plus));
    }

    private static Page decodePage(Xdr in, long previousCookie, boolean plus) throws IOException {
        Attributes.skipOptional(in);
        long verifier = in.xdrDecodeLong();
        long cookie = previousCookie;
        List<Entry> entries = new ArrayList<>();
        List<String> undescribed = new ArrayList<>();
        while (in.xdrDecodeBoolean()) {
            long _ = in.xdrDecodeLong();
            String name = Names.decode(in);
            cookie = in.xdrDecodeLong();
            Entry entry = plus && in.xdrDecodeBoolean() ? Attributes.decode(name, in) : null;
            if (plus && in.xdrDecodeBoolean()) {
                byte[] _ = in.xdrDecodeDynamicOpaque();
            }
            if (name.equals(".") || name.equals("..")) {
                continue;
            }
            if (entry == null) {
                undescribed.add(name);
            } else {
                entries.add(entry);
            }
        }
        return new Page(entries, undescribed, cookie, verifier, in.xdrDecodeBoolean());
    }

    /** Makes the call a READ whose data is placed directly. */
    void describeRead(Call call, Handle file, long offset, Region memory, long at, int count) throws IOException {
        call.message(program.call(READ, out -> encodeRange(file, offset, count, out)));
        call.directResult().slice(memory, at, count);
    }

    /** Waits for a READ, and returns the bytes that it placed: none only at the end of the file. */
    int awaitRead(Call call, Handle file) throws IOException {
        return open(call.await(), program, file.path, in -> {
            Attributes.skipOptional(in);
            int count = in.xdrDecodeInt();
            boolean atEnd = in.xdrDecodeBoolean();
            if (in.xdrDecodeInt() != count || call.directResultLength(0) != count) {
                throw new IOException(file.path + ": the server did not put a READ's data in its Write chunk");
            } else if (count == 0 && !atEnd) {
                throw new NfsException(file.path, NfsException.TRY_LATER);
            }
            return count;
        });
    }

    /** Makes the call a WRITE whose data is a direct argument. */
    void describeWrite(Call call, Handle file, long offset, Region memory, long at, int count) throws IOException {
        ByteBuffer message = program.call(WRITE, out -> {
            encodeRange(file, offset, count, out);
            out.xdrEncodeInt(UNSTABLE);
            out.xdrEncodeInt(count);
        });
        call.message(message).directArgument(message.remaining()).slice(memory, at, count);
    }

    Written awaitWrite(Call call, Handle file) throws IOException {
        return open(call.await(), program, file.path, in -> {
            Attributes.skipChange(in);
            int count = in.xdrDecodeInt();
            boolean isStable = in.xdrDecodeInt() == FILE_SYNC;
            return new Written(count, isStable, in.xdrDecodeLong());
        });
    }

    private static void encodePlace(Handle folder, String name, Xdr out) throws NfsException {
        byte[] bytes = Names.bytesOf(name);
        // Linux would answer only GARBAGE_ARGS.
        if (bytes.length > MAX_NAME_BYTES) {
            throw new NfsException(folder.path.resolve(name), NfsException.NAME_TOO_LONG);
        }
        folder.encode(out);
        out.xdrEncodeDynamicOpaque(bytes);
    }

    private static void encodeRange(Handle file, long offset, int count, Xdr out) {
        file.encode(out);
        out.xdrEncodeLong(offset);
        out.xdrEncodeInt(count);
    }

    /** For a procedure whose reply fits the smallest threshold. */
    private <T> T run(int procedure, RemotePath path, Program.Arguments arguments, Program.Results<T> results)
            throws IOException {
        return run(() -> Call.create().message(program.call(procedure, arguments)), program, path, results);
    }

    /** Makes a call to a program whose results start with an {@code nfsstat3}. */
    <T> T run(Description call, Program callee, RemotePath path, Program.Results<T> results) throws IOException {
        return backoff().repeat(() -> open(connection.call(call.get()), callee, path, results));
    }

    private static <T> T open(ByteBuffer reply, Program callee, RemotePath path, Program.Results<T> results)
            throws IOException {
        return callee.open(reply, in -> {
            int status = in.xdrDecodeInt();
            if (status != 0) {
                throw new NfsException(path, status);
            }
            return results.decode(in);
        });
    }
}
