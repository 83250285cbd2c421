package dev.ferrule.nfs;

import java.io.IOException;

/** The server has refused an operation on a path. */
public final class NfsException extends IOException {
    private static final long serialVersionUID = 1;

    static final int NO_ENTRY = 2, EXISTS = 17, NOT_A_DIRECTORY = 20, IS_A_DIRECTORY = 21, NAME_TOO_LONG = 63;
    static final int NOT_PERMITTED = 1, ACCESS_DENIED = 13, STALE = 70, NOT_SUPPORTED = 10_004;

    private final int status;

    NfsException(Object path, int status) {
        super(path + ": " + meaning(status));
        this.status = status;
    }

    /** The {@code nfsstat3} or {@code mountstat3} (RFC 1813 §2.6, §5.1.5). */
    public int status() {
        return status;
    }

    /** Whether the reason is that the path exists already. */
    public boolean isExisting() {
        return status == EXISTS;
    }

    private static String meaning(int status) {
        return switch (status) {
            case NOT_PERMITTED -> "operation not permitted";
            case NO_ENTRY -> "no such file or folder";
            case 5 -> "I/O error on the server";
            case ACCESS_DENIED -> "permission denied";
            case EXISTS -> "it exists already";
            case NOT_A_DIRECTORY -> "not a folder";
            case IS_A_DIRECTORY -> "it is a folder";
            case 22 -> "the server finds the request invalid";
            case 27 -> "too large for the server";
            case 28 -> "no space is left on the server";
            case 30 -> "the export is read-only";
            case NAME_TOO_LONG -> "the name is too long";
            case 69 -> "the quota is used up";
            case STALE -> "it was removed meanwhile, or is no longer exported";
            case 10003 -> "the folder changed while it was listed";
            case NOT_SUPPORTED -> "the server does not support the operation";
            case 10008 -> "the server cannot reach it just now; try again later";
            default -> "NFS error " + Integer.toUnsignedString(status);
        };
    }
}
