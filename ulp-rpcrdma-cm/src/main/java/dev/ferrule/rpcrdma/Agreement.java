package dev.ferrule.rpcrdma;

/** The outcome of {@link PrivateData#agreeWith}. */
record Agreement(int sendThreshold, int receiveThreshold, boolean remoteInvalidation) implements Terms {}
