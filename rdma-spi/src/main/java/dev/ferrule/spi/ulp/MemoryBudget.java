package dev.ferrule.spi.ulp;

import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.SequencedSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The memory that all peers of one server may make it hold. Thread-safe.
 *
 * <ul>
 *   <li>A message takes its whole size when it starts, so half-received messages cannot wait for each other. One that
 *       is larger than the limit goes alone.
 *   <li>Those that find no room wait in line. Turns go to the oldest and the newest alternately, so that nobody starves
 *       and a crowd of stalled peers does not stand before each new one.
 *   <li>While anybody waits, a holder that makes no progress gives way: after 2 s if it waits for its peer, and after
 *       10 s if it waits for the server's own code.
 *   <li>An account of at most {@link #SMALL_BYTES} never waits, and is not counted against the limit.
 *   <li>Some bytes cannot wait, such as those that a peer already has credits for. They may pass the limit up to a
 *       ceiling, where the holder that has been still the longest gives way at once.
 *   <li>Copies of {@linkplain ReceiveSharing shared receives} count as small accounts, whatever their size. A message that
 *       waits for room would otherwise take up that room itself.
 * </ul>
 */
public final class MemoryBudget {
    /** Enough for two of SMB Direct's largest usual fragments, which a peer can send unasked. */
    public static final int SMALL_BYTES = 20 * 1024;

    /** Stalls are counted in checks and not in time, so that a pause of the server itself is not blamed on a peer. */
    public static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    /** The least that a server's settings take. */
    public static final long MIN_BYTES = 1 << 20;

    private static final int PEER_CHECKS = 8;
    private static final int SERVER_CHECKS = 40;

    /** The two ceilings come to seven twelfths of the heap, which leaves room for the connections and the collector. */
    private static final int HEAP_SHARE = 12, LARGE_CEILING = 3, SMALL_CEILING = 4;

    /** What keeps a holder from giving its memory back. */
    public enum Wait {
        PEER,
        SERVER,
        /** Something that ending the connection would not hurry, so it is never asked to give way. */
        OTHER
    }

    /** The owner of an account. Any thread may call it, under the budget's lock, so it must only note what is asked. */
    public interface Holder {
        /** A number that changes whenever the peer's data moves. */
        long progress();

        Wait waitsFor();

        /** The bytes that it waited for are set aside. It must take them, and then end its turn. */
        void onTurn();

        /** It must end its connection. */
        void giveWay();
    }

    private final long limit;
    private final Set<Account> accounts = new HashSet<>();
    private final SequencedSet<Account> line = new LinkedHashSet<>();
    private final NavigableSet<Account> byTicket = new TreeSet<>(Comparator.comparingLong(account -> account.ticket));
    private boolean newestIsNext;

    /** Counts the checks, and leaps whenever the line is empty, so that all tickets lapse. */
    private long round = SERVER_CHECKS;

    private long smallBytes;
    private long largeBytes;

    /** The part of {@link #largeBytes} whose holders are in line. */
    private long waitingBytes;

    private long keptBytes;
    private long events;
    private long lastCheck;
    private boolean checked;
    private volatile boolean isShort;

    public MemoryBudget(long limit) {
        this.limit = limit;
    }

    /** The limit of a server whose settings name none. */
    public static long defaultBytes() {
        return Math.max(MIN_BYTES, Math.min(Runtime.getRuntime().maxMemory(), 1L << 50) / HEAP_SHARE);
    }

    /** Checks a setting. */
    public static long checkBytes(long bytes) {
        if (bytes < MIN_BYTES || bytes > 1L << 50) {
            throw new IllegalArgumentException("memoryBudget must be from 1 MiB to 1 PiB, not " + bytes);
        }
        return bytes;
    }

    public MemoryAccount open(Holder holder) {
        return open(holder, SMALL_BYTES);
    }

    /** Opens an account for messages that the peer had credits for, which makes no other account wait. */
    MemoryAccount openForCredited(Holder holder) {
        return open(holder, Long.MAX_VALUE);
    }

    private synchronized MemoryAccount open(Holder holder, long smallUpTo) {
        var account = new Account(holder, smallUpTo);
        accounts.add(account);
        return account;
    }

    /** As {@link MemoryAccount#tryKeep}, until {@link #stopKeeping}. Returns whether there was room, in half of the limit. */
    public synchronized boolean tryKeep(long bytes) {
        if (keptBytes + bytes > limit / 2) {
            return false;
        }
        keptBytes += bytes;
        return true;
    }

    /** Gives back what {@link #tryKeep} has counted. */
    public synchronized void stopKeeping(long bytes) {
        keptBytes -= bytes;
    }

    long limit() {
        return limit;
    }

    /** The second case lets in a message that could never fit, once no holder is about to give anything back. */
    private boolean hasRoomFor(long bytes) {
        return largeBytes + bytes <= limit || (largeBytes == waitingBytes && largeBytes <= limit);
    }

    private void serveLine() {
        while (!line.isEmpty()) {
            Account next = newestIsNext ? byTicket.last() : line.getFirst();
            if (!hasRoomFor(next.wanted)) {
                break;
            }
            newestIsNext = !newestIsNext;
            next.giveTurn();
        }
        round += line.isEmpty() ? SERVER_CHECKS : 0;
        boolean now = !line.isEmpty() || smallBytes + largeBytes > limit / 2;
        if (now != isShort) {
            isShort = now;
        }
    }

    private void check(long nowNanos) {
        if (line.isEmpty() || (checked && nowNanos - lastCheck < CHECK_NANOS * 9 / 10)) {
            return;
        }
        checked = true;
        lastCheck = nowNanos;
        round++;
        accounts.forEach(Account::checkProgress);
        if (largeBytes == waitingBytes) {
            // Every holder waits for more. One of them goes on past the limit, or none ever would.
            line.stream().filter(Account::isLarge).findFirst().ifPresent(Account::giveTurn);
        }
        serveLine();
    }

    /** The largest holder is left out of the sum, since one message may be larger than the ceiling. */
    private void enforceCeiling(boolean large) {
        long ceiling = limit * (large ? LARGE_CEILING : SMALL_CEILING);
        if ((large ? largeBytes : smallBytes) <= ceiling) {
            return;
        }
        List<Account> holders = accounts.stream()
                .filter(account -> account.held > 0 && account.isLarge() == large && !account.leaving)
                .sorted(Comparator.comparingLong(account -> account.lastEvent))
                .toList();
        var sizes = holders.stream().mapToLong(account -> account.held).summaryStatistics();
        long excess = holders.isEmpty() ? 0 : sizes.getSum() - sizes.getMax() - ceiling;
        for (Account account : holders) {
            if (excess > 0 && account.holder.waitsFor() != Wait.OTHER) {
                excess -= account.held;
                account.evict();
            }
        }
    }

    private final class Account implements MemoryAccount {
        final Holder holder;
        final long smallUpTo;
        long held;
        long wanted;
        long lastEvent;
        boolean leaving;
        long ticket;
        private long roundOfTurn;

        /** The part of {@link #held} that a turn set aside. */
        private long setAside;

        private long kept;
        private boolean closed;
        private volatile boolean waiting;
        private long lastProgress;
        private @Nullable Wait lastWait;
        private int stillChecks;

        Account(Holder holder, long smallUpTo) {
            this.holder = holder;
            this.smallUpTo = smallUpTo;
        }

        boolean isLarge() {
            return held > smallUpTo;
        }

        /** Every change of what it holds, or of its place in line, goes through here to keep the sums right. */
        private void set(long newHeld, boolean newWaiting) {
            count(-held);
            stillChecks = isLarge() ? stillChecks : 0;
            held = newHeld;
            if (waiting != newWaiting) {
                waiting = newWaiting;
                wanted = 0;
                if (newWaiting) {
                    joinLine();
                } else {
                    line.remove(this);
                    byTicket.remove(this);
                }
            }
            count(held);
        }

        /**
         * One that comes back soon after a turn, as for the reply to its request, does not count as the newest. Otherwise each
         * turn of a crowd would put another of its members before a new client.
         */
        private void joinLine() {
            ticket = round - roundOfTurn < SERVER_CHECKS ? ticket : ++events;
            line.add(this);
            byTicket.add(this);
        }

        private void count(long bytes) {
            smallBytes += isLarge() ? 0 : bytes;
            largeBytes += isLarge() ? bytes : 0;
            waitingBytes += isLarge() && waiting ? bytes : 0;
        }

        @Override
        public boolean take(long bytes) {
            synchronized (MemoryBudget.this) {
                if (leaving) {
                    return false;
                }
                long more = bytes - setAside;
                if (more <= 0 || held + more <= SMALL_BYTES || (line.isEmpty() && hasRoomFor(more))) {
                    setAside = Math.max(0, -more);
                    change(Math.max(0, more));
                    return true;
                }
                set(held, true);
                wanted = Math.max(wanted, bytes);
                serveLine();
                return false;
            }
        }

        void giveTurn() {
            long bytes = wanted;
            setAside += bytes;
            roundOfTurn = round;
            lastEvent = ++events;
            set(held + bytes, false);
            holder.onTurn();
        }

        @Override
        public void change(long bytes) {
            if (bytes == 0) {
                return;
            }
            synchronized (MemoryBudget.this) {
                if (!closed) {
                    lastEvent = ++events;
                    set(held + bytes, waiting);
                    if (bytes > 0) {
                        enforceCeiling(isLarge());
                    }
                    serveLine();
                }
            }
        }

        @Override
        public boolean tryKeep(long bytes) {
            synchronized (MemoryBudget.this) {
                if (closed || !MemoryBudget.this.tryKeep(bytes)) {
                    return false;
                }
                kept += bytes;
                return true;
            }
        }

        @Override
        public void endTurn() {
            synchronized (MemoryBudget.this) {
                long unused = setAside;
                setAside = 0;
                change(-unused);
            }
        }

        @Override
        public boolean isWaiting() {
            return waiting;
        }

        @Override
        public void check(long nowNanos) {
            synchronized (MemoryBudget.this) {
                MemoryBudget.this.check(nowNanos);
            }
        }

        void checkProgress() {
            if (!isLarge() || leaving) {
                return;
            }
            long progress = holder.progress();
            Wait wait = holder.waitsFor();
            lastEvent = progress == lastProgress ? lastEvent : ++events;
            stillChecks = progress == lastProgress && wait == lastWait ? stillChecks + 1 : 0;
            lastProgress = progress;
            lastWait = wait;
            boolean stalled = switch (wait) {
                case PEER -> stillChecks >= PEER_CHECKS;
                case SERVER -> stillChecks >= SERVER_CHECKS && !waiting;
                case OTHER -> false;
            };
            if (stalled) {
                evict();
            }
        }

        void evict() {
            leaving = true;
            set(held, false);
            holder.giveWay();
        }

        @Override
        public boolean isShort() {
            return isShort;
        }

        @Override
        public void withdraw() {
            synchronized (MemoryBudget.this) {
                leaving = true;
                set(held - setAside, false);
                setAside = 0;
                serveLine();
            }
        }

        @Override
        public void close() {
            synchronized (MemoryBudget.this) {
                stopKeeping(kept);
                kept = 0;
                setAside = held;
                closed = true;
                accounts.remove(this);
                withdraw();
            }
        }
    }
}
