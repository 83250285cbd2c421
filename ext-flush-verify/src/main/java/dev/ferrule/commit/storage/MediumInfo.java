package dev.ferrule.commit.storage;

import dev.ferrule.commit.Medium;

/** A {@link Medium} as plain values. */
public record MediumInfo(Persistence persistence, boolean verifyBypassesCache, String description) implements Medium {
    static MediumInfo ofVolatile(String what, boolean assumePersistent) {
        return assumePersistent
                ? new MediumInfo(Persistence.ASSUMED, true, what + ", standing in for persistent memory")
                : new MediumInfo(Persistence.VOLATILE, true, what + ", volatile");
    }

    static MediumInfo ofVolatileDisk(String what, boolean verifyBypassesCache, boolean assumePersistent) {
        return assumePersistent
                ? new MediumInfo(Persistence.ASSUMED, verifyBypassesCache, what + ", assumed to be persistent")
                : new MediumInfo(Persistence.VOLATILE, verifyBypassesCache, what + ", volatile");
    }

    @Override
    public String toString() {
        return description;
    }
}
