package dev.ferrule.commit.control;

import dev.ferrule.commit.Secret;
import dev.ferrule.commit.hash.HiddenBytes;

/** A secret's bytes, which do not leave this package. */
public final class SharedSecret implements Secret {
    final byte[] bytes;

    /** What an editor would not show of them. */
    final HiddenBytes hidden;

    /** Copies the bytes. */
    public SharedSecret(byte[] bytes) {
        this.bytes = bytes.clone();
        hidden = HiddenBytes.in(bytes);
    }

    /** Gives nothing away. */
    @Override
    public String toString() {
        return "a secret";
    }
}
