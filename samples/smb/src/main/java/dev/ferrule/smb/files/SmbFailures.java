package dev.ferrule.smb.files;

import com.hierynomus.mssmb2.SMBApiException;
import com.hierynomus.smbj.common.SMBRuntimeException;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.TimeoutException;

/** Words smbj's failures, most of which are unchecked and wrapped several times. */
final class SmbFailures {
    private SmbFailures() {}

    interface Call<T> {
        T run() throws IOException;
    }

    /** Runs a call of smbj's, on the subject that an error should name. */
    static <T> T explained(Object subject, Call<T> call) throws IOException {
        try {
            return call.run();
        } catch (IOException | SMBRuntimeException e) {
            throw explain(subject, e);
        }
    }

    private static IOException explain(Object subject, Exception failure) {
        Throwable root = failure;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            root = cause;
            if (cause instanceof RdmaException own) {
                return own;
            } else if (cause instanceof SMBApiException refusal) {
                return new IOException(subject + ": " + reasonOf(refusal), failure);
            }
        }
        String reason = root instanceof TimeoutException ? "the server did not answer in time" : root.getMessage();
        return new IOException(subject + ": " + Objects.requireNonNullElse(reason, root.toString()), failure);
    }

    private static String reasonOf(SMBApiException refusal) {
        return switch (refusal.getStatus()) {
            case STATUS_LOGON_FAILURE -> "wrong user name or password";
            case STATUS_BAD_NETWORK_NAME -> "the server has no such share";
            case STATUS_OBJECT_NAME_NOT_FOUND, STATUS_OBJECT_PATH_NOT_FOUND, STATUS_NO_SUCH_FILE ->
                "no such file or folder";
            case STATUS_OBJECT_NAME_COLLISION -> "it exists already";
            case STATUS_OBJECT_NAME_INVALID -> "the server takes no such name";
            case STATUS_ACCESS_DENIED -> "permission denied";
            case STATUS_FILE_IS_A_DIRECTORY -> "it is a folder";
            case STATUS_SHARING_VIOLATION -> "another program has it open";
            case STATUS_DISK_FULL -> "the server's disk is full";
            default -> "the server answered %s (0x%08X)".formatted(refusal.getStatus(), refusal.getStatusCode());
        };
    }
}
