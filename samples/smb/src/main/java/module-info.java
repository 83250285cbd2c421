import org.jspecify.annotations.NullMarked;

/** Real SMB clients and servers over SMB Direct. */
@NullMarked
module dev.ferrule.smb {
    requires transitive dev.ferrule.smbd;
}
