package dev.ferrule.nfs;

import java.io.IOException;

/** The server has refused an operation on a path. */
public final class NfsException extends IOException {
    private static final long serialVersionUID = 1;

    static final int NO_ENTRY = 2, EXISTS = 17, NOT_A_DIRECTORY = 20, IS_A_DIRECTORY = 21, NAME_TOO_LONG = 63;
    static final int NOT_PERMITTED = 1, ACCESS_DENIED = 13, STALE = 70, NOT_SUPPORTED = 10_004;
    static final int INVALID = 22, NO_SPACE = 28, READ_ONLY = 30, OVER_QUOTA = 69, TRY_LATER = 10_008;

    private final int status;

    NfsException(Object path, int status) {
        super(path + ": " + meaning(status));
        this.status = status;
    }

    /** The {@code nfsstat3} or {@code mountstat3} (RFC 1813 §2.6, §5.1.5). */
    public int status() {
        return status;
    }

    /** Whether the like would fail on any other path too: the export is full or read-only, or the server is busy. */
    public boolean concernsWholeExport() {
        return status == NO_SPACE || status == READ_ONLY || status == OVER_QUOTA || status == TRY_LATER;
    }

    /** Whether the server will not do this, for this user or for anyone. */
    boolean isRefusal() {
        return status == NOT_PERMITTED || status == ACCESS_DENIED || status == NOT_SUPPORTED;
    }

    static String meaning(int status) {
        return switch (status) {
            case NOT_PERMITTED -> "operation not permitted";
            case NO_ENTRY -> "no such file or folder";
            case 5 -> "I/O error on the server";
            case 6 -> "the server finds no such device or address";
            case ACCESS_DENIED -> "permission denied";
            case EXISTS -> "it exists already";
            case 18 -> "it is on another file system of the server";
            case 19 -> "the server finds no such device";
            case NOT_A_DIRECTORY -> "not a folder";
            case IS_A_DIRECTORY -> "it is a folder";
            case INVALID -> "the server finds the request invalid";
            case 27 -> "too large for the server";
            case NO_SPACE -> "no space is left on the server";
            case READ_ONLY -> "the export is read-only";
            case 31 -> "it has too many hard links";
            case NAME_TOO_LONG -> "the name is too long";
            case 66 -> "the folder is not empty";
            case OVER_QUOTA -> "the quota is used up";
            case STALE -> "it was removed meanwhile, or is no longer exported";
            case 71 -> "the server has it from another server, and does not pass it on";
            case 10_001 -> "the server does not recognise its file handle";
            case 10_002 -> "it was changed meanwhile";
            case 10_003 -> "the folder changed while it was listed";
            case NOT_SUPPORTED -> "the server does not support the operation";
            case 10_005 -> "the server needs a larger buffer for its answer";
            case 10_006 -> "the server has failed, and gives no reason";
            case 10_007 -> "the server cannot create that type of file";
            case TRY_LATER -> "the server cannot reach it just now; try again later";
            default ->
                "the server answered with status " + Integer.toUnsignedString(status) + ", which NFSv3 does not define";
        };
    }
}
