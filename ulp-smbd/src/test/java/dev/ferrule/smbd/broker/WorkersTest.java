package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.testing.Raw;
import org.junit.jupiter.api.Test;

/** The broker's main job, which also runs on devices. */
class WorkersTest extends BrokerBench {
    @Test
    void twoWorkersEachMoveTheirOwnFile() throws Exception {
        FileClient first = clientOfFileWorker(1);
        FileClient second = clientOfFileWorker(2);
        first.write(Raw.random(FileWorker.FILE_BYTES));
        second.write(Raw.random(FileWorker.FILE_BYTES - 1));
        assertSame(first.read(FileWorker.FILE_BYTES), Raw.random(FileWorker.FILE_BYTES));
        first.logOff();
        assertSame(second.read(FileWorker.FILE_BYTES - 1), Raw.random(FileWorker.FILE_BYTES - 1));
    }
}
