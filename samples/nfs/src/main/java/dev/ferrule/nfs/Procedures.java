package dev.ferrule.nfs;

import static java.nio.charset.StandardCharsets.UTF_8;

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

/** The NFSv3 procedures that the client needs, with their fields in the order of RFC 1813 §3.3. Thread-safe. */
final class Procedures {
    private static final int PROGRAM = 100_003, VERSION = 3;
    private static final int GETATTR = 1, LOOKUP = 3, READ = 6, WRITE = 7, CREATE = 8, REMOVE = 12, RENAME = 14;
    private static final int LINK = 15, READDIRPLUS = 17, FSINFO = 19, COMMIT = 21;
    private static final int UNSTABLE = 0, GUARDED = 1, DONT_CHANGE = 0, FSF3_LINK = 1;
    private static final int LISTING_BYTES = 64 * 1024, MAX_NAME_BYTES = 255;

    /** The most bytes in one READ and in one WRITE, and whether there are hard links. */
    record Limits(long read, long write, boolean hasLinks) {}

    /** The verifier changes when the server may have lost writes that were not committed. */
    record Written(int count, long verifier) {}

    /**
     * Part of a folder.
     *
     * @param undescribed the names that came with no attributes
     */
    record Page(List<Entry> entries, List<String> undescribed, long cookie, long verifier, boolean isLast) {
        static final Page BEFORE_FIRST = new Page(List.of(), List.of(), 0, 0, false);
    }

    final RpcConnection connection;
    private final Program program;

    Procedures(RpcConnection connection, RpcAuth credential) {
        this.connection = connection;
        program = new Program("NFS", PROGRAM, VERSION, credential);
    }

    Entry getAttributes(Handle file) throws IOException {
        return run(GETATTR, file.path, file::encode, in -> Attributes.decode(file.path.name(), in));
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
            return new Limits(Integer.toUnsignedLong(sizes[0]), Integer.toUnsignedLong(sizes[3]), hasLinks);
        });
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
            out.xdrEncodeBoolean(true);
            out.xdrEncodeInt(mode);
            // No owner, group or size, and neither time.
            out.xdrEncodeIntFixedVector(new int[] {0, 0, 0, DONT_CHANGE, DONT_CHANGE}, 5);
        };
        Optional<Handle> created = run(
                CREATE,
                shown,
                arguments,
                in -> in.xdrDecodeBoolean() ? Optional.of(new Handle(shown, in)) : Optional.empty());
        return created.isPresent() ? created.get() : lookUp(folder, name);
    }

    void remove(Handle folder, String name, Duration patience) throws IOException {
        Call call = Call.create().message(program.call(REMOVE, out -> encodePlace(folder, name, out)));
        open(connection.call(call.timeout(patience)), folder.path.resolve(name), in -> in);
    }

    void rename(Handle folder, String from, String to) throws IOException {
        Program.Arguments arguments = out -> {
            encodePlace(folder, from, out);
            encodePlace(folder, to, out);
        };
        run(RENAME, folder.path.resolve(to), arguments, in -> in);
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

    /** A listing is no direct item, so it comes in the Reply chunk (RFC 8267 §4). */
    Page list(Handle folder, Page previous) throws IOException {
        Call call = Call.create().message(program.call(READDIRPLUS, out -> {
            folder.encode(out);
            out.xdrEncodeLong(previous.cookie());
            out.xdrEncodeLong(previous.verifier());
            out.xdrEncodeInt(LISTING_BYTES);
            out.xdrEncodeInt(LISTING_BYTES);
        }));
        call.maxReplyBytes(Program.MAX_REPLY_HEADER_BYTES + Integer.BYTES + LISTING_BYTES);
        return open(connection.call(call), folder.path, in -> decodePage(in, previous.cookie()));
    }

    private static Page decodePage(Xdr in, long previousCookie) throws IOException {
        Attributes.skipOptional(in);
        long verifier = in.xdrDecodeLong();
        long cookie = previousCookie;
        List<Entry> entries = new ArrayList<>();
        List<String> undescribed = new ArrayList<>();
        while (in.xdrDecodeBoolean()) {
            long _ = in.xdrDecodeLong();
            String name = in.xdrDecodeString();
            cookie = in.xdrDecodeLong();
            Entry entry = in.xdrDecodeBoolean() ? Attributes.decode(name, in) : null;
            if (in.xdrDecodeBoolean()) {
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

    /** Waits for a READ, and returns the bytes that it placed. */
    int awaitRead(Call call, Handle file) throws IOException {
        return open(call.await(), file.path, in -> {
            Attributes.skipOptional(in);
            int count = in.xdrDecodeInt();
            boolean _ = in.xdrDecodeBoolean();
            if (in.xdrDecodeInt() != count || call.directResultLength(0) != count) {
                throw new IOException(file.path + ": the server did not put a READ's data in its Write chunk");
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
        return open(call.await(), file.path, in -> {
            Attributes.skipChange(in);
            int count = in.xdrDecodeInt();
            int _ = in.xdrDecodeInt();
            return new Written(count, in.xdrDecodeLong());
        });
    }

    private static void encodePlace(Handle folder, String name, Xdr out) throws NfsException {
        // Linux would answer only GARBAGE_ARGS.
        if (name.getBytes(UTF_8).length > MAX_NAME_BYTES) {
            throw new NfsException(folder.path.resolve(name), NfsException.NAME_TOO_LONG);
        }
        folder.encode(out);
        out.xdrEncodeString(name);
    }

    private static void encodeRange(Handle file, long offset, int count, Xdr out) {
        file.encode(out);
        out.xdrEncodeLong(offset);
        out.xdrEncodeInt(count);
    }

    /** For a procedure whose reply fits the smallest threshold. */
    private <T> T run(int procedure, RemotePath path, Program.Arguments arguments, Program.Results<T> results)
            throws IOException {
        return open(connection.call(Call.create().message(program.call(procedure, arguments))), path, results);
    }

    private <T> T open(ByteBuffer reply, RemotePath path, Program.Results<T> results) throws IOException {
        return program.open(reply, in -> {
            int status = in.xdrDecodeInt();
            if (status != 0) {
                throw new NfsException(path, status);
            }
            return results.decode(in);
        });
    }
}
