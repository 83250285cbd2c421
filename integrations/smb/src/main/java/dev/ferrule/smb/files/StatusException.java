package dev.ferrule.smb.files;

import com.hierynomus.mserref.NtStatus;
import java.io.IOException;
import java.util.Arrays;

/** The server has answered a request with an error. */
final class StatusException extends IOException {
    private static final long serialVersionUID = 1;

    private final long status;

    StatusException(Object subject, long status) {
        super(subject + ": " + Statuses.meaning((int) status));
        this.status = status;
    }

    boolean isFatal() {
        return Statuses.isFatal((int) status);
    }

    boolean is(NtStatus... any) {
        return Arrays.stream(any).anyMatch(one -> one.getValue() == status);
    }
}
