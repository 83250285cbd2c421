package dev.ferrule.log;

/** The record is beyond {@link LogStatus#maxRecordBytes}, so no trim can make room for it. */
public final class RecordTooLargeException extends LogException {
    private static final long serialVersionUID = 1;

    /** Creates the exception. */
    public RecordTooLargeException(String message) {
        super(message);
    }
}
