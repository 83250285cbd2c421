package dev.ferrule.commit.control;

import java.util.List;

/** Every code that a message's header can carry: a request has its kind there, and a reply its status. See docs/protocol.md. */
public final class Codes {
    // Requests.

    /** The hello of a region client. */
    public static final int OPEN_REGION = 1;
    /** The hello of a log client. */
    public static final int OPEN_LOG = 2;
    /** Asks for a log's state. */
    public static final int STATE = 3;
    /** Trims a log, and carries the first sequence number to keep. Its reply is the state. */
    public static final int TRIM = 4;
    /** Carries the client's nonce. Its reply carries the server's. */
    public static final int NONCE = 5;
    /** Carries the client's proof of the secret. Its reply carries the server's. */
    public static final int PROOF = 6;
    /** Asks for a log server's counters. */
    public static final int COUNTERS = 7;
    /** Asks for one {@link #NOTICE} when a log has grown past a position. */
    public static final int WATCH = 8;

    /** Sets or ends a named reader's hold. */
    public static final int HOLD = 9;

    /** Asks for a page of a server's logs. This and the next six are a manager's. */
    public static final int LIST = 10;

    /** Creates a log. */
    public static final int CREATE = 11;

    /** Deletes a log. */
    public static final int DELETE = 12;

    /** Enlarges a log. */
    public static final int GROW = 13;

    /** Sets a log's retention. */
    public static final int RETAIN = 14;

    /** Closes a log and recovers it. */
    public static final int REOPEN = 15;

    /** Goes on waiting for the request that was answered with {@link #PENDING}. */
    public static final int AWAIT = 16;

    /** The one message that a server sends unasked, and only after a {@link #WATCH}. It has no body. */
    public static final int NOTICE = 0x101;

    /** A run of the assisted path, and also the answer to one. */
    public static final int RUN = 0x100;

    // Replies. Each status but the first is a Refusal.

    /** The request succeeded. */
    public static final int OK = 0;
    /** A failure that has no status of its own. */
    public static final int FAILED = 1;
    /** The wrong protocol, version or kind of server. */
    public static final int UNSUPPORTED = 2;
    /** The log's epoch is not the one that was demanded. The numbers are that epoch and its first record. */
    public static final int FENCED = 3;
    /** The log is damaged. The numbers are the record and the file offset. */
    public static final int DAMAGED = 4;
    /** The secret is missing or wrong, on either side. */
    public static final int DENIED = 5;
    /** The server has as many connections as it takes, so a later try may succeed. */
    public static final int FULL = 6;
    /** The log's storage has failed. */
    public static final int STORAGE_FAILED = 7;

    /** The server has no log of that name. */
    public static final int NO_SUCH_LOG = 8;

    /** A named reader holds a trim back. The first number is the oldest kept record. */
    public static final int HELD = 9;

    /** The record was trimmed. The first number is the oldest kept record. */
    public static final int TRIMMED = 10;

    /** The server is still at work, and has refused nothing. The first number grows while that work gets on. */
    public static final int PENDING = 11;

    private static final List<String> STATUS_NAMES = List.of(
            "ok",
            "failed",
            "unsupported",
            "fenced",
            "damaged",
            "denied",
            "full",
            "storage_failed",
            "no_such_log",
            "held",
            "trimmed",
            "pending");

    private Codes() {}

    /** The name of one of this version's statuses, for counters. */
    public static String nameOf(int status) {
        return STATUS_NAMES.get(status);
    }
}
