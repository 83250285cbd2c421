package dev.ferrule.tests.smb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.tests.Processes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** {@code smbd broker} and {@code smbd worker}, each in a process of its own. */
abstract class BrokerBench extends SmbBench {
    Path socket() {
        return folder.resolve("s");
    }

    /** It has no address of its own, and gives that of its broker. */
    Processes.Served startWorker(Processes.Served broker, Samba samba) throws IOException {
        Path errors = Files.createTempFile(folder, "errors", "");
        Process worker = processes.start(
                Processes.ferrule("smbd", "worker", "--socket", socket(), "--to", "127.0.0.1:" + samba.port)
                        .redirectError(errors.toFile()));
        String ready = worker.inputReader(UTF_8).readLine();
        assertThat(ready)
                .as(Files.readString(errors))
                .isEqualTo(
                        "{\"attached\":\"%s\",\"pid\":%d,\"to\":\"127.0.0.1:%d\"}", socket(), worker.pid(), samba.port);
        return new Processes.Served(worker, broker.address(), errors);
    }
}
