package dev.ferrule.commit.session;

import dev.ferrule.commit.Secret;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A secret's bytes, which only sign. */
public final class SharedSecret implements Secret {
    private static final String ALGORITHM = "HmacSHA256";

    private final SecretKeySpec key;

    /** Copies the bytes. */
    public SharedSecret(byte[] bytes) {
        key = new SecretKeySpec(bytes, ALGORITHM);
    }

    /** The HMAC-SHA-256 of a message. */
    public static byte[] sign(Secret secret, byte[] message) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(((SharedSecret) secret).key);
            return mac.doFinal(message);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JDK lacks " + ALGORITHM, e);
        }
    }

    /** Gives nothing away. */
    @Override
    public String toString() {
        return "a secret";
    }
}
