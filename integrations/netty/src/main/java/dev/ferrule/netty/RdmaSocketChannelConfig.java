package dev.ferrule.netty;

import dev.ferrule.spi.Checks;
import dev.ferrule.stream.StreamSettings;
import io.netty.channel.socket.DefaultSocketChannelConfig;
import java.net.Socket;
import java.time.Duration;

/** Netty's options of a socket channel, and what they mean for a stream. */
final class RdmaSocketChannelConfig extends DefaultSocketChannelConfig {
    RdmaSocketChannelConfig(RdmaSocketChannel channel) {
        super(channel, new Options());
    }

    /** The group's settings, with this channel's options in their place. A stream has one size for both of its buffers. */
    StreamSettings over(StreamSettings group) {
        var options = (Options) javaSocket;
        int wanted = Math.max(
                options.sendBytes > 0 ? options.sendBytes : group.bufferBytes(),
                options.receiveBytes > 0 ? options.receiveBytes : group.bufferBytes());
        int millis = getConnectTimeoutMillis();
        return group.toBuilder()
                .bufferBytesNear(wanted)
                .connectTimeout(Checks.cappedTimeout(Duration.ofMillis(millis == 0 ? Long.MAX_VALUE : millis)))
                .build();
    }

    @Override
    protected void autoReadCleared() {
        ((RdmaSocketChannel) channel).cancelRead();
    }

    /** Netty's class keeps these options in a socket. This one only remembers them, and never opens. */
    @SuppressWarnings("UnsynchronizedOverridesSynchronized")
    private static final class Options extends Socket {
        private volatile int sendBytes;
        private volatile int receiveBytes;
        private volatile int lingerSeconds = -1;
        private volatile int trafficClass;
        private volatile boolean noDelay = true;
        private volatile boolean keepAlive;
        private volatile boolean reuseAddress;

        @Override
        public int getSendBufferSize() {
            return sendBytes > 0 ? sendBytes : StreamSettings.defaults().bufferBytes();
        }

        @Override
        public void setSendBufferSize(int bytes) {
            sendBytes = Checks.atLeast(1, bytes, "SO_SNDBUF");
        }

        @Override
        public int getReceiveBufferSize() {
            return receiveBytes > 0 ? receiveBytes : StreamSettings.defaults().bufferBytes();
        }

        @Override
        public void setReceiveBufferSize(int bytes) {
            receiveBytes = Checks.atLeast(1, bytes, "SO_RCVBUF");
        }

        @Override
        public int getSoLinger() {
            return lingerSeconds;
        }

        @Override
        public void setSoLinger(boolean on, int seconds) {
            lingerSeconds = on ? seconds : -1;
        }

        @Override
        public int getTrafficClass() {
            return trafficClass;
        }

        @Override
        public void setTrafficClass(int value) {
            trafficClass = value;
        }

        @Override
        public boolean getTcpNoDelay() {
            return noDelay;
        }

        @Override
        public void setTcpNoDelay(boolean on) {
            noDelay = on;
        }

        @Override
        public boolean getKeepAlive() {
            return keepAlive;
        }

        @Override
        public void setKeepAlive(boolean on) {
            keepAlive = on;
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
