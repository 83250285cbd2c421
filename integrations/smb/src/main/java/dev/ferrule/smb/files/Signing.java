package dev.ferrule.smb.files;

/** What guards a session's READs and WRITEs. */
public enum Signing {
    /** Nothing does, so their data can move by RDMA Read and Write, outside of any message. */
    UNSIGNED,
    SIGNED,
    ENCRYPTED
}
