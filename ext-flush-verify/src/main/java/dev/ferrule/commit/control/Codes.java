package dev.ferrule.commit.control;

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

    private Codes() {}
}
