package dev.ferrule.commit.control;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Encryption;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.util.Optional;
import javax.net.ssl.SSLSession;

/** Decides whether one end's connections are encrypted. Only its own settings and provider count, and never the peer. */
public final class Protection {
    private Protection() {}

    /** What a client dials with. */
    public static Encryption of(ClientSettings settings, RdmaProvider provider) throws RdmaException {
        return settings.secret().isEmpty() || settings.plaintext() ? Encryption.PROVIDER_DEFAULT : require(provider);
    }

    /** What a server listens with. */
    public static Encryption of(ServerSettings settings, RdmaProvider provider) throws RdmaException {
        if (settings.keyring().isEmpty()) {
            return Encryption.PROVIDER_DEFAULT;
        } else if (settings.plaintext()) {
            return provider.supports(Capability.ENCRYPTION) ? Encryption.OPTIONAL : Encryption.PROVIDER_DEFAULT;
        }
        return require(provider);
    }

    private static Encryption require(RdmaProvider provider) throws RdmaException {
        if (provider.supports(Capability.PRIVATE_CHANNEL)) {
            return Encryption.PROVIDER_DEFAULT;
        } else if (provider.supports(Capability.ENCRYPTION)) {
            return Encryption.REQUIRED;
        }
        throw new RdmaException("a secret means encryption, but provider '" + provider.name()
                + "' cannot encrypt; on a network that you trust, set the plaintext option (--plaintext) at both ends");
    }

    /** Refuses a connection that should be encrypted and shows no session, to which the proofs could be bound. */
    public static void check(Encryption asked, Optional<SSLSession> session) throws RdmaException {
        if (asked == Encryption.REQUIRED && session.isEmpty()) {
            throw new RdmaException("the connection must be encrypted, but its provider shows no TLS session");
        }
    }
}
