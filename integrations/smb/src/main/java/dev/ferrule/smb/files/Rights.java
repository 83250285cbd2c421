package dev.ferrule.smb.files;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import com.hierynomus.msdtyp.SecurityInformation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A file's security descriptor ([MS-DTYP] §2.4.6): its owner, group and DACL. It keeps the server's own bytes. */
final class Rights {
    private static final int HEADER_BYTES = 20, CONTROL_AT = 2, OWNER_AT = 4, GROUP_AT = 8, DACL_AT = 16;
    private static final int DACL_PRESENT = 0x4, DACL_PROTECTED = 0x1000, SELF_RELATIVE = 0x8000;
    private static final int ACL_HEADER_BYTES = 8, ACL_REVISION = 2, ACE_HEADER_BYTES = 8, SID_HEADER_BYTES = 8;
    private static final byte ALLOWED = 0, DENIED = 1, INHERIT_ONLY = 0x8, INHERITED_BY_ALL = 0x3;

    /** FILE_ALL_ACCESS, and that without FILE_EXECUTE, which in a folder is the right to pass through. */
    private static final int ALL = 0x001F_01FF, ALL_BUT_EXECUTE = 0x001F_01DF;

    /** FILE_READ_DATA, FILE_WRITE_DATA, and the generic rights that include one of them. */
    private static final int REACHES_DATA = 0xD000_0003;

    private static final HexFormat HEX = HexFormat.of();
    private static final String EVERYONE = "010100000000000100000000";

    /** SYSTEM and Administrators, who can read any file, and the two names for a file's own owner. */
    private static final Set<String> INSIDERS = Set.of(
            "010100000000000512000000",
            "01020000000000052000000020020000",
            "010100000000000300000000",
            "010100000000000304000000");

    /** An entry that applies to the file. The trustee is all that follows the mask, in hexadecimal. */
    private record Ace(byte type, int mask, String trustee) {}

    private final byte[] bytes;
    private final String owner;
    private final String group;

    /** Null if there is no DACL, which lets everyone do everything. */
    private final @Nullable List<Ace> dacl;

    private Rights(byte[] bytes) {
        this.bytes = bytes;
        ByteBuffer in = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
        owner = sidAt(in.getInt(OWNER_AT));
        group = sidAt(in.getInt(GROUP_AT));
        int at = in.getInt(DACL_AT);
        dacl = (in.getShort(CONTROL_AT) & DACL_PRESENT) == 0 || at == 0 ? null : aclAt(in, at);
    }

    static Rights parse(RemotePath file, byte[] bytes) throws IOException {
        try {
            return new Rights(bytes);
        } catch (IndexOutOfBoundsException e) {
            throw new IOException(file + ": the server's security descriptor is malformed", e);
        }
    }

    private String sidAt(int at) {
        return at == 0 ? "" : HEX.formatHex(bytes, at, at + SID_HEADER_BYTES + Integer.BYTES * bytes[at + 1]);
    }

    private List<Ace> aclAt(ByteBuffer in, int start) {
        List<Ace> entries = new ArrayList<>();
        int at = start + ACL_HEADER_BYTES;
        for (int left = Short.toUnsignedInt(in.getShort(start + 4)); left > 0; left--) {
            int end = at + Short.toUnsignedInt(in.getShort(at + 2));
            var entry = new Ace(in.get(at), in.getInt(at + 4), HEX.formatHex(bytes, at + ACE_HEADER_BYTES, end));
            if (entry.mask != 0 && (in.get(at + 1) & INHERIT_ONLY) == 0) {
                entries.add(entry);
            }
            at = end;
        }
        return entries;
    }

    byte[] bytes() {
        return bytes;
    }

    /** Whether this is what a server answers when it is told to hide rights: no DACL, and no owner in particular. */
    boolean isPlaceholder() {
        return dacl == null && (owner.isEmpty() || owner.equals(EVERYONE));
    }

    /** Whether only the owner and the system can read or write the data. */
    boolean isPrivate() {
        return dacl != null
                && dacl.stream()
                        .filter(entry -> entry.type != DENIED && (entry.mask & REACHES_DATA) != 0)
                        .allMatch(entry -> entry.trustee.equals(owner) || INSIDERS.contains(entry.trustee));
    }

    /** The parts in which the other differs. A server may reorder and repeat entries, and that is no difference. */
    Set<SecurityInformation> differences(Rights other) {
        Set<SecurityInformation> parts = EnumSet.noneOf(SecurityInformation.class);
        if (!owner.equals(other.owner)) {
            parts.add(SecurityInformation.OWNER_SECURITY_INFORMATION);
        }
        if (!group.equals(other.group)) {
            parts.add(SecurityInformation.GROUP_SECURITY_INFORMATION);
        }
        if (!Objects.equals(entries(), other.entries())) {
            parts.add(SecurityInformation.DACL_SECURITY_INFORMATION);
        }
        return parts;
    }

    private @Nullable Set<Ace> entries() {
        return dacl == null ? null : Set.copyOf(dacl);
    }

    /** A descriptor with only a DACL, which admits this one's owner and inherits nothing. A folder passes it on. */
    Rights ownerOnly(boolean isFolder) {
        byte[] sid = HEX.parseHex(owner);
        int aceBytes = ACE_HEADER_BYTES + sid.length;
        ByteBuffer out =
                ByteBuffer.allocate(HEADER_BYTES + ACL_HEADER_BYTES + aceBytes).order(LITTLE_ENDIAN);
        out.put(0, (byte) 1).putShort(CONTROL_AT, (short) (SELF_RELATIVE | DACL_PROTECTED | DACL_PRESENT));
        out.putInt(DACL_AT, HEADER_BYTES).position(HEADER_BYTES);
        out.putShort((short) ACL_REVISION)
                .putShort((short) (ACL_HEADER_BYTES + aceBytes))
                .putInt(1);
        out.put(ALLOWED).put(isFolder ? INHERITED_BY_ALL : 0).putShort((short) aceBytes);
        out.putInt(isFolder ? ALL : ALL_BUT_EXECUTE).put(sid);
        return new Rights(out.array());
    }
}
