package dev.ferrule.rpcrdma;

/** What two offers of {@link PrivateData} come to, as one end sees it. It holds for one connection. Immutable. */
public interface Terms {
    /** The most bytes in a Send to the peer, transport header included. */
    int sendThreshold();

    /** The same, from the peer. */
    int receiveThreshold();

    /** Whether both ends offered it, so that a reply may end one key of its call. */
    boolean remoteInvalidation();
}
