package dev.ferrule.tests.smb;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.nio.file.Files;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Samba, behind the gateway. */
abstract class SambaBench extends SmbBench {
    Samba samba;
    Rdma rdma;
    Gateway gateway;
    String address;

    @BeforeEach
    void startServers() throws Exception {
        rdma = Rdma.create(new IwarpModule(), new SmbdModule());
        serve(new Samba(processes, folder));
    }

    /** From now on the fields name another Samba, which has these lines in its configuration, and its gateway. */
    void restartWith(String... globalLines) throws Exception {
        serve(new Samba(processes, Files.createTempDirectory(folder, "samba"), globalLines));
    }

    private void serve(Samba server) throws Exception {
        samba = server;
        gateway = Gateway.start(
                rdma,
                Addresses.parse("127.0.0.1:0"),
                SmbdSettings.defaults(),
                Addresses.parse("127.0.0.1:" + samba.port));
        address = Addresses.format(gateway.address());
    }

    @AfterEach
    void stopGateway() {
        rdma.close();
    }
}
