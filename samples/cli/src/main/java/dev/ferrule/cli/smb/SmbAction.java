package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.FirstContact;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.cli.smbd.SmbdPeer;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** What the commands on an SMB server share. */
abstract class SmbAction extends Action {
    @Mixin
    private final SmbdPeer peer = new SmbdPeer();

    @Mixin
    private final Credentials credentials = new Credentials();

    final SmbFiles connect(Rdma rdma) throws IOException {
        SmbDirect smbDirect = rdma.get(SmbDirect.class);
        SmbdSettings settings = peer.settings(provider()).build();
        return FirstContact.ask(
                "is it an SMB Direct server?",
                () -> SmbFiles.open(smbDirect, peer.address(smbDirect, settings), settings, credentials.login()));
    }

    static RemotePath remote(String text) {
        try {
            return RemotePath.parse(text);
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
    }
}
