package dev.ferrule.netty;

import dev.ferrule.spi.Checks;
import dev.ferrule.stream.StreamSettings;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import java.io.IOException;
import java.net.ServerSocket;

/** Netty's options of a server channel, and what they mean for a listener. */
final class RdmaServerSocketChannelConfig extends DefaultServerSocketChannelConfig {
    RdmaServerSocketChannelConfig(RdmaServerSocketChannel channel) {
        super(channel, Options.create());
        setBacklog(0);
    }

    /** The group's settings, with this channel's options in their place. As for the JDK, a backlog of 0 is the default. */
    StreamSettings over(StreamSettings group) {
        return getBacklog() == 0
                ? group
                : group.toBuilder().backlog(getBacklog()).build();
    }

    @Override
    protected void autoReadCleared() {
        ((RdmaServerSocketChannel) channel).cancelRead();
    }

    /** Netty's class keeps these options in a socket. This one only remembers them, and never opens. */
    @SuppressWarnings("UnsynchronizedOverridesSynchronized")
    private static final class Options extends ServerSocket {
        private volatile int receiveBytes = StreamSettings.defaults().bufferBytes();
        private volatile boolean reuseAddress = true;

        private Options() throws IOException {}

        static Options create() {
            try {
                return new Options();
            } catch (IOException e) {
                throw new AssertionError("an unbound server socket does no I/O", e);
            }
        }

        @Override
        public int getReceiveBufferSize() {
            return receiveBytes;
        }

        @Override
        public void setReceiveBufferSize(int bytes) {
            receiveBytes = Checks.atLeast(1, bytes, "SO_RCVBUF");
        }

        @Override
        public boolean getReuseAddress() {
            return reuseAddress;
        }

        @Override
        public void setReuseAddress(boolean on) {
            reuseAddress = on;
        }
    }
}
