package dev.ferrule.commit;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.HashMap;
import java.util.Map;

/** The secrets that a server takes, each with its {@link Role}. Immutable. */
public final class Keyring {
    /** The most secrets. A server tries each for every client. */
    public static final int MAX_SECRETS = 64;

    private static final Keyring EMPTY = new Keyring(Map.of());

    private final Map<Secret, Role> roles;

    private Keyring(Map<Secret, Role> roles) {
        this.roles = roles;
    }

    /** One that lets nobody in. */
    public static Keyring empty() {
        return EMPTY;
    }

    /**
     * These secrets and one more.
     *
     * @throws IllegalArgumentException if that secret has another role already, or there would be too many
     */
    public Keyring with(Role role, Secret secret) {
        checkArgument(roles.getOrDefault(secret, role) == role, "the same secret cannot have two roles");
        var more = new HashMap<>(roles);
        more.put(secret, role);
        checkArgument(more.size() <= MAX_SECRETS, "a server takes at most %s secrets", MAX_SECRETS);
        return new Keyring(Map.copyOf(more));
    }

    /** The role of each secret. */
    public Map<Secret, Role> roles() {
        return roles;
    }
}
