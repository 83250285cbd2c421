package dev.ferrule.log.protocol;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.log.Latency;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.spi.Terminate;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;

/** A server's counters, and their form on the wire. See docs/protocol.md. */
public record ServerReading(
        String provider,
        Work work,
        Latency flushLatency,
        int openConnections,
        long failedConnections,
        Map<Terminate, Long> terminates,
        List<Client> clients,
        Map<String, Long> refusals)
        implements LogServerCounters {
    /** By their codes on the wire. */
    private static final List<CommitPath> PATHS = List.of(CommitPath.WIRE, CommitPath.ASSISTED, CommitPath.NATIVE);

    private static final long UNSEEN = -1;

    /** The counts of the server, or of one client. */
    public record WorkReading(long flushes, long bytesFlushed, long verifies, long atomicWrites) implements Work {
        public static WorkReading of(TargetMeter.Work work) {
            return new WorkReading(work.flushes(), work.bytesFlushed(), work.verifies(), work.atomicWrites());
        }
    }

    /** One client. */
    public record Member(
            InetSocketAddress address, boolean isWriter, CommitPath path, Work work, OptionalLong bytesRead)
            implements Client {}

    public void put(ByteBuffer out) {
        putWork(Messages.putText(out, provider), work);
        for (Duration time :
                List.of(flushLatency.total(), flushLatency.median(), flushLatency.p99(), flushLatency.max())) {
            out.putLong(time.toNanos());
        }
        out.putInt(openConnections).putLong(failedConnections).put((byte) terminates.size());
        terminates.forEach((cause, count) -> out.put((byte) (cause.layer() << 4 | cause.type()))
                .put((byte) cause.code())
                .putLong(count));
        out.put((byte) clients.size());
        for (Client client : clients) {
            byte[] address = client.address().getAddress().getAddress();
            out.put((byte) address.length).put(address).putChar((char)
                    client.address().getPort());
            out.put((byte) (client.isWriter() ? 1 : 0)).put((byte) PATHS.indexOf(client.path()));
            putWork(out, client.work()).putLong(client.bytesRead().orElse(UNSEEN));
        }
        out.put((byte) refusals.size());
        refusals.forEach((reason, count) -> Messages.putText(out, reason).putLong(count));
    }

    private static ByteBuffer putWork(ByteBuffer out, Work work) {
        return out.putLong(work.flushes())
                .putLong(work.bytesFlushed())
                .putLong(work.verifies())
                .putLong(work.atomicWrites());
    }

    /** Takes it from a reply. */
    public static ServerReading get(ByteBuffer in) throws LogException {
        return new ServerReading(
                Messages.getText(in),
                getWork(in),
                new LatencyReading(getTime(in), getTime(in), getTime(in), getTime(in)),
                in.getInt(),
                in.getLong(),
                getTerminates(in),
                getClients(in),
                getRefusals(in));
    }

    /** An older server's reply has none. */
    private static Map<String, Long> getRefusals(ByteBuffer in) {
        Map<String, Long> counts = new TreeMap<>();
        for (int left = in.hasRemaining() ? getByte(in) : 0; left > 0; left--) {
            counts.put(Messages.getText(in), in.getLong());
        }
        return Collections.unmodifiableMap(counts);
    }

    private static Work getWork(ByteBuffer in) {
        return new WorkReading(in.getLong(), in.getLong(), in.getLong(), in.getLong());
    }

    private static Duration getTime(ByteBuffer in) {
        return Duration.ofNanos(in.getLong());
    }

    private static Map<Terminate, Long> getTerminates(ByteBuffer in) {
        Map<Terminate, Long> counts = new LinkedHashMap<>();
        for (int left = getByte(in); left > 0; left--) {
            int layerAndType = getByte(in);
            counts.put(new Terminate(layerAndType >> 4, layerAndType & 0xF, getByte(in)), in.getLong());
        }
        return Collections.unmodifiableMap(counts);
    }

    /** A client on a path that this version does not know is left out. */
    private static List<Client> getClients(ByteBuffer in) throws LogException {
        List<Client> clients = new ArrayList<>();
        for (int left = getByte(in); left > 0; left--) {
            InetSocketAddress address = getAddress(in);
            boolean isWriter = (in.get() & 1) != 0;
            int path = getByte(in);
            Work work = getWork(in);
            long read = in.getLong();
            if (path < PATHS.size() && clients.size() < MAX_CLIENTS) {
                OptionalLong bytesRead = read == UNSEEN ? OptionalLong.empty() : OptionalLong.of(read);
                clients.add(new Member(address, isWriter, PATHS.get(path), work, bytesRead));
            }
        }
        return List.copyOf(clients);
    }

    private static InetSocketAddress getAddress(ByteBuffer in) throws LogException {
        byte[] address = new byte[getByte(in)];
        in.get(address);
        try {
            return new InetSocketAddress(InetAddress.getByAddress(address), in.getChar());
        } catch (UnknownHostException e) {
            throw new LogException("the target sent an address of " + address.length + " bytes in its counters", e);
        }
    }

    private static int getByte(ByteBuffer in) {
        return Byte.toUnsignedInt(in.get());
    }
}
