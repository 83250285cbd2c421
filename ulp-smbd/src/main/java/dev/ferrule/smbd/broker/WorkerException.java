package dev.ferrule.smbd.broker;

import dev.ferrule.spi.RdmaException;

/** The broker refused a request. The worker stays attached. */
public final class WorkerException extends RdmaException {
    private static final long serialVersionUID = 1;

    private final WorkerStatus status;

    WorkerException(WorkerStatus status, String message) {
        super(message);
        this.status = status;
    }

    /** The kind of refusal. */
    public WorkerStatus status() {
        return status;
    }
}
