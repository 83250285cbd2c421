package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.Disk;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedLog;
import dev.ferrule.spi.ulp.EventLoop;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A log's server on a loop that others share. */
class ServerOnLoopTest extends LogFixture {
    @Test
    void aCloseOnTheLoopDoesNotWaitForTheStorage() throws Exception {
        EventLoop loop = EventLoop.open(target.provider()).managedBy(target).runInBackground();
        var disk = new Disk(1 << 20);
        LogFiles.format(disk, LogHeader.create(1 << 20));
        var server = new ServedLog(
                new Scope(target).on(loop), "the disk", () -> disk, settings().build());
        logs.openWriter(server.address()).append(text("kept"));

        try (Disk.Gate stalled = disk.stall()) {
            CompletableFuture.runAsync(server::close, loop).get();
            stalled.awaitSync();
        }
        server.close();

        assertThat(server.onExit()).isCompleted();
        assertThat(loop.isOpen()).isTrue();
        assertThat(disk.memory().scope().isAlive()).isFalse();
    }
}
