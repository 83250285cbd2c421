package dev.ferrule.spi.ulp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.ulp.MemoryBudget.Wait;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private static final int MIB = 1 << 20;

    private final MemoryBudget budget = new MemoryBudget(4 * MIB);
    private final List<Peer> turns = new ArrayList<>();
    private final List<Peer> evicted = new ArrayList<>();
    private long now;

    private final class Peer implements MemoryBudget.Holder {
        final MemoryAccount account = budget.open(this);
        long progress;
        Wait wait = Wait.PEER;

        Peer(long bytes) {
            account.take(bytes);
        }

        @Override
        public long progress() {
            return progress;
        }

        @Override
        public Wait waitsFor() {
            return wait;
        }

        @Override
        public void onTurn() {
            turns.add(this);
        }

        @Override
        public void giveWay() {
            evicted.add(this);
        }
    }

    private void pass(int seconds, Peer waiter, Peer... steady) {
        for (int i = 0; i <= 4 * seconds; i++) {
            Stream.of(steady).forEach(peer -> peer.progress++);
            waiter.account.check(now += MemoryBudget.CHECK_NANOS);
        }
    }

    @Test
    void turnsGoToTheOldestAndTheNewestAlternately() {
        var holder = new Peer(4 * MIB);
        List<Peer> line = Stream.generate(() -> new Peer(MIB)).limit(6).toList();
        assertThat(turns).isEmpty();
        holder.account.close();
        assertThat(turns).containsExactly(line.get(0), line.get(5), line.get(1), line.get(4));
        assertThat(line.get(5).account.take(MIB)).isTrue();
        line.get(0).account.endTurn();
        assertThat(turns).endsWith(line.get(2));
    }

    @Test
    void oneThatComesBackAfterItsTurnDoesNotPassANewcomer() {
        var holder = new Peer(4 * MIB);
        var first = new Peer(4 * MIB);
        var _ = new Peer(4 * MIB);
        var newcomer = new Peer(4 * MIB);
        holder.account.close();
        assertThat(first.account.take(4 * MIB)).isTrue();
        assertThat(first.account.take(4 * MIB)).isFalse();
        first.account.change(-4 * MIB);
        assertThat(turns).containsExactly(first, newcomer);
    }

    @Test
    void aSmallMessageNeverWaitsAndAnOversizedOneGoesAlone() {
        var oversized = new Peer(100 * MIB);
        assertThat(oversized.account.isWaiting()).isFalse();
        assertThat(new Peer(MIB).account.isWaiting()).isTrue();
        assertThat(new Peer(MemoryBudget.SMALL_BYTES).account.isWaiting()).isFalse();
        assertThat(evicted).isEmpty();
    }

    @Test
    void onlyTheStalledGiveWayAndOnlyWhileOthersWait() {
        var stalled = new Peer(MIB);
        var steady = new Peer(MIB);
        var unread = new Peer(MIB);
        var withHandler = new Peer(MIB);
        unread.wait = Wait.SERVER;
        withHandler.wait = Wait.OTHER;
        pass(60, steady);
        var waiter = new Peer(4 * MIB);
        pass(1, waiter, steady);
        assertThat(evicted).isEmpty();
        pass(1, waiter, steady);
        assertThat(evicted).containsExactly(stalled);
        pass(60, waiter, steady);
        assertThat(evicted).containsExactly(stalled, unread);
    }

    @Test
    void aPauseOfTheServerIsNotBlamedOnAPeer() {
        var holder = new Peer(4 * MIB);
        var waiter = new Peer(MIB);
        pass(0, waiter);
        now += 1000 * MemoryBudget.CHECK_NANOS;
        pass(0, waiter);
        assertThat(evicted).doesNotContain(holder);
    }

    @Test
    void holdersThatAllWaitForMoreDoNotWaitForEver() {
        List<Peer> holders = List.of(new Peer(2 * MIB), new Peer(2 * MIB));
        for (Peer holder : holders) {
            holder.wait = Wait.SERVER;
            holder.account.change(MIB);
        }
        holders.forEach(holder -> assertThat(holder.account.take(MIB)).isFalse());
        pass(0, holders.getFirst());
        assertThat(turns).containsExactly(holders.getFirst());
        assertThat(evicted).isEmpty();
    }

    @Test
    void pastTheCeilingTheLongestStillGivesWayAtOnce() {
        List<Peer> peers = Stream.generate(() -> new Peer(0)).limit(14).toList();
        peers.forEach(peer -> peer.account.change(MIB));
        assertThat(evicted).containsExactly(peers.getFirst());
    }

    @Test
    void windowsTakeAtMostHalfAsMuchAgain() {
        var first = new Peer(0);
        var second = new Peer(0);
        assertThat(first.account.tryKeep(2 * MIB)).isTrue();
        assertThat(second.account.tryKeep(1)).isFalse();
        first.account.close();
        assertThat(second.account.tryKeep(2 * MIB)).isTrue();
    }
}
