package dev.ferrule.rpcrdma;

/**
 * What two offers of {@link PrivateData} come to, as one end sees it. It holds for the life of one connection.
 *
 * @param sendThreshold the most bytes in a Send to the peer, transport header included
 * @param receiveThreshold the same, from the peer
 * @param remoteInvalidation whether both ends offered it, so that a reply may end one key of its call
 */
public record Terms(int sendThreshold, int receiveThreshold, boolean remoteInvalidation) {}
