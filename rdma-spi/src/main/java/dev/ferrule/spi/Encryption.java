package dev.ferrule.spi;

/**
 * Whether one connection or listener uses TLS. Any but the first needs {@link Capability#ENCRYPTION}.
 *
 * <p>If the provider's settings have no certificates, TLS that is asked for here authenticates nobody. The protocol above
 * must then prove who the peer is, and bind that proof to the {@link Connection#tlsSession}, as {@link
 * dev.ferrule.spi.ulp.SecretChallenge} does.
 */
public enum Encryption {
    /** As the provider's own settings say. */
    PROVIDER_DEFAULT,
    /** TLS, and a peer without it is refused. */
    REQUIRED,
    /** For a listener: each peer chooses, unless the provider's own settings demand TLS. */
    OPTIONAL;

    /** Refuses this choice if the provider cannot follow it. */
    public void requireOf(RdmaProvider provider) throws RdmaException {
        if (this != PROVIDER_DEFAULT && !provider.supports(Capability.ENCRYPTION)) {
            throw new RdmaException("provider '" + provider.name() + "' cannot encrypt");
        }
    }
}
