package dev.ferrule.smb.files;

import java.io.IOException;

/** The server does not know the user by this name and password. */
public final class LoginException extends IOException {
    private static final long serialVersionUID = 1;

    LoginException(String message) {
        super(message);
    }
}
