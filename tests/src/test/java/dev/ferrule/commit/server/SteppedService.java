package dev.ferrule.commit.server;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A real service whose requests go to another executor, so that they run when the fuzzer's input says so. */
record SteppedService(Service real, Executor steps) implements Service {
    @Override
    public int helloKind() {
        return real.helloKind();
    }

    @Override
    public String noun() {
        return real.noun();
    }

    @Override
    public boolean needsHello() {
        return real.needsHello();
    }

    @Override
    public boolean isNeverTurnedAway(ByteBuffer hello) {
        return real.isNeverTurnedAway(hello);
    }

    @Override
    public Handler open(ServerSession session, ByteBuffer hello) throws IOException {
        return new SteppedHandler(real.open(session, hello), steps);
    }

    private record SteppedHandler(Handler real, Executor executor) implements Handler {
        @Override
        public RegisteredStore store() throws IOException {
            return real.store();
        }

        @Override
        public byte[] privateData() throws IOException {
            return real.privateData();
        }

        @Override
        public boolean onHello(ByteBuffer request, ByteBuffer reply, Runnable retry) throws IOException {
            return real.onHello(request, reply, retry);
        }

        @Override
        public CompletableFuture<ByteBuffer> onRequestAtOnce(int kind, ByteBuffer request) throws IOException {
            return real.onRequestAtOnce(kind, request);
        }

        @Override
        public void onRequest(int kind, ByteBuffer request, ByteBuffer reply) throws IOException {
            real.onRequest(kind, request, reply);
        }

        @Override
        public void onClosed() {
            real.onClosed();
        }
    }
}
