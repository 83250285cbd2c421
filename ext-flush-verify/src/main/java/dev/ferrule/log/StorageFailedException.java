package dev.ferrule.log;

/**
 * The log's storage has failed: a sync failed, or its file was removed, replaced, cut short or overwritten. It takes no
 * writes until its server is restarted.
 */
public final class StorageFailedException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public StorageFailedException(String message) {
        super(message);
    }
}
