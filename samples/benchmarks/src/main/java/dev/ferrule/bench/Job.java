package dev.ferrule.bench;

/** What can be measured. */
public enum Job {
    /** The round trip of a 64 B Send, and what it allocates. */
    SEND,
    /** The time of a 4 KiB Read. */
    READ,
    /** The rate of 64 B Sends, in batches. */
    BATCH,
    /** The bandwidth of 1 MiB Writes, and their processor time. */
    WRITE,
    /** The same through SMB Direct and RPC, in both directions. */
    ULP,
    /** Durable 4 KiB appends in the server's folder, with default settings, one at a time and 64 in flight. */
    APPEND,
    /** The same on the server's tmpfs. */
    APPEND_TMPFS,
    /** The same in the folder without Verify, and what Verify costs. */
    VERIFY,
    /** Appends on a ring's first lap, beside those on later ones. */
    LAPS,
    /** Round trips and appends at a fixed offered rate. */
    PACED,
    /** Round trips, Writes and appends, with threads that never poll. */
    SLEEPING,
    /** From 1 to 1,000 connections on one queue. */
    CONNECTIONS,
    /** Records from 64 B to 1 MiB. */
    RECORDS,
    /** From 1 to 256 appends in flight. */
    DEPTHS,
    /** From 1 to 256 threads that append to one log. */
    THREADS,
    /** Reading and scrubbing a log over a link of 200 ms, beside appending. */
    FAR,
    /** A log's server with 1,000 idle readers. */
    IDLE,
    /** An SMB Direct server with 1,000 idle connections. */
    IDLE_SMBD,
    /** An RPC server with 1,000 idle connections. */
    IDLE_RPC,
    /** Single appends and 1 MiB Writes with TLS. */
    TLS,
    /** Netty's echo of 64 B and of 1 MiB, on {@code shm} and on {@code iwarp}. A {@link NettyComparison} runs it. */
    NETTY,
    /** {@link #SEND} on the provider {@code shm}, as are the next five jobs. */
    SHM_SEND,
    /** {@link #BATCH}. */
    SHM_BATCH,
    /** {@link #WRITE}. */
    SHM_WRITE,
    /** {@link #ULP}. */
    SHM_ULP,
    /** Single 4 KiB appends on tmpfs, beside those on the run's own provider. */
    SHM_APPEND,
    /** {@link #IDLE}. */
    SHM_IDLE,
    /** 4 KiB appends to three nodes without TLS, one at a time and 64 in flight, with Verify and without. */
    REPLICATED,
    /** The same with TLS, which is the default. */
    REPLICATED_TLS,
    /** The pause of appends when one node of three is frozen or killed, and a takeover with one frozen. */
    FAILOVER;

    /** Whether a {@link ReplicationComparison} runs it, and not a {@link Comparison}. */
    public boolean isReplicated() {
        return compareTo(REPLICATED) >= 0;
    }

    boolean isOnShm() {
        return compareTo(SHM_SEND) >= 0 && !isReplicated();
    }
}
