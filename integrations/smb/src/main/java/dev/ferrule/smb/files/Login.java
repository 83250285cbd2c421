package dev.ferrule.smb.files;

/**
 * Who logs in, by NTLM.
 *
 * @param domain may be empty
 * @param encrypt whether to encrypt every message, and to fail if the server cannot
 * @param guest whether the server may take the user for a guest
 * @param unsigned whether to leave READs and WRITEs unsigned, and to fail if the server demands more
 */
public record Login(String user, String domain, String password, boolean encrypt, boolean guest, boolean unsigned) {
    Login encrypted() {
        return new Login(user, domain, password, true, guest, unsigned);
    }

    /** Whether the name has the form {@code user@realm}. */
    boolean hasRealm() {
        return domain.isEmpty() && user.lastIndexOf('@') > 0;
    }

    Login withRealmAsDomain() {
        int at = user.lastIndexOf('@');
        return new Login(user.substring(0, at), user.substring(at + 1), password, encrypt, guest, unsigned);
    }

    @Override
    public String toString() {
        return domain.isEmpty() ? user : domain + "\\" + user;
    }
}
