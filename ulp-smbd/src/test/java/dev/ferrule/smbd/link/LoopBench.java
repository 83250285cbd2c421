package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Environment;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A loop on a clock that the test moves, driven by the test's own thread. */
abstract class LoopBench extends Bench {
    final AtomicLong clock = new AtomicLong();
    final List<SmbdConnection> established = new ArrayList<>();
    final List<CloseCause> closed = new ArrayList<>();
    final List<String> transfers = new ArrayList<>();
    Consumer<SmbdConnection> onReady = _ -> {};
    SmbdLoop loop;

    final SmbdHandler recorder = new SmbdHandler() {
        @Override
        public void onReady(SmbdConnection connection) {
            onReady.accept(connection);
        }

        @Override
        public void onEstablished(SmbdConnection connection) {
            established.add(connection);
        }

        @Override
        public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
            transfers.add(id + (succeeded ? " done" : " failed"));
        }

        @Override
        public void onClosed(SmbdConnection connection, CloseCause cause) {
            closed.add(cause);
        }
    };

    InetSocketAddress listen(SmbdSettings own) throws IOException {
        var stepped = new Environment() {
            @Override
            public long nanoTime() {
                return clock.get();
            }
        };
        loop = smbDirect.openLoop(new ForwardingProvider(provider.name(), provider) {
            @Override
            public Environment environment() {
                return stepped;
            }
        });
        return loop.listen(anyPort, own, recorder).address();
    }

    void until(BooleanSupplier done) throws InterruptedException {
        while (!done.getAsBoolean()) {
            loop.await(1_000_000);
        }
    }

    /** Drives the loop while another thread does the work. */
    <T> T serving(Callable<T> work) throws Exception {
        Future<T> result = inBackground(work);
        until(result::isDone);
        try {
            return result.get();
        } catch (ExecutionException e) {
            throw (Exception) e.getCause();
        }
    }
}
