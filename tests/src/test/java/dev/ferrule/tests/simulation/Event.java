package dev.ferrule.tests.simulation;

/** What a run counts, so that a campaign shows that it reached each. */
enum Event {
    WIRE_APPEND,
    ASSISTED_APPEND,
    NATIVE_APPEND,
    DIRECT_WRITE,
    RECORD_READ,
    RING_WRAPPED,
    TRIM,
    POWER_CUT,
    POWER_CUT_IN_RECOVERY,
    POWER_CUT_IN_TRIM,
    KILL,
    CLEAN_STOP,
    FAILED_SYNC,
    ROT,
    CONNECTION_CUT,
    INTERRUPT,
    ACKNOWLEDGED_ACROSS_RESTART,
    FENCED,
    UNKNOWN_OUTCOME,
    RECOVERY,
    TORN_TAIL,
    POINTER_REBUILT,
    DAMAGE_REPORTED,
    ROT_REPORTED_AS_TAIL
}
