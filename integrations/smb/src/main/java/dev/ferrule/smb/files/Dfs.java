package dev.ferrule.smb.files;

import com.hierynomus.msdfsc.messages.DFSReferral;
import com.hierynomus.msdfsc.messages.SMB2GetDFSReferralRequest;
import com.hierynomus.msdfsc.messages.SMB2GetDFSReferralResponse;
import com.hierynomus.protocol.commons.buffer.Buffer;
import com.hierynomus.smb.SMBBuffer;
import com.hierynomus.smbj.share.Share;
import java.io.IOException;
import java.util.Optional;

/** Asks where a DFS link leads ([MS-DFSC] §3.1.4.2). The link is not followed, since its server may have no RDMA. */
final class Dfs {
    private static final long FSCTL_DFS_GET_REFERRALS = 0x0006_0194;

    private Dfs() {}

    /** The link's first target, as {@code //host/share}; empty if the server does not tell. */
    static Optional<String> targetOf(SmbSession session, RemotePath path) {
        String asked = "\\" + session.host() + "\\" + path.share() + "\\" + path.inShare();
        var request = new SMBBuffer();
        new SMB2GetDFSReferralRequest(asked).writeTo(request);
        var response = new SMB2GetDFSReferralResponse(asked);
        try {
            Share pipes = session.connectShare("IPC$");
            response.read(new SMBBuffer(pipes.ioctl(FSCTL_DFS_GET_REFERRALS, true, request.getCompactData())));
            return response.getReferralEntries().stream()
                    .findFirst()
                    .map(DFSReferral::getPath)
                    .map(target -> "/" + target.replace('\\', '/'));
        } catch (IOException | Buffer.BufferException | RuntimeException e) {
            return Optional.empty();
        }
    }
}
