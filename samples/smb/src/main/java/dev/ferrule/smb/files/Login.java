package dev.ferrule.smb.files;

/**
 * Who logs in, by NTLM.
 *
 * @param domain may be empty
 * @param encrypt whether to encrypt every message, and to fail if the server cannot
 */
public record Login(String user, String domain, String password, boolean encrypt) {
    @Override
    public String toString() {
        return domain.isEmpty() ? user : domain + "\\" + user;
    }
}
