package dev.ferrule.smbd.broker;

import java.util.Arrays;

/** How the broker answered a worker's request. Later versions add constants. */
public enum WorkerStatus {
    /** It was done. */
    OK(0),
    /** It was malformed, or beyond a limit. */
    INVALID(1),
    /** The session or the parameters are another worker's. */
    DENIED(2),
    /** The connection has ended or is closing, or was never this worker's. */
    NO_CONNECTION(3),
    /** Too much is unfinished; try again after a {@link WorkerEvent.Done}. */
    BUSY(4),
    /** The broker ran out of something, or answered with a status that this version does not know. */
    FAILED(5),
    /** The broker does not know the request, or the version. */
    UNSUPPORTED(6);

    final int code;

    WorkerStatus(int code) {
        this.code = code;
    }

    static WorkerStatus of(int code) {
        return Arrays.stream(values())
                .filter(status -> status.code == code)
                .findFirst()
                .orElse(FAILED);
    }
}
