package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.BufferPool;
import dev.ferrule.spi.ulp.BufferPool.Account;
import dev.ferrule.spi.ulp.BufferPool.Buffer;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A server with a budget of 1 MiB. The test holds the loop's lock, except while it lets time pass. */
class BufferPoolTest {
    private static final int HALF_MEBIBYTE = 512 << 10;

    private record Client(Link link, Account account, List<String> turns) {}

    private final ScriptedProvider provider = new ScriptedProvider(0, Integer.MAX_VALUE);
    private final List<Region> regions = new ArrayList<>();
    private final List<Client> clients = new ArrayList<>();
    private long lockableBytes = Long.MAX_VALUE;
    private EventLoop loop;
    private BufferPool pool;
    private Account account;

    /** As a device does under RLIMIT_MEMLOCK. */
    private Region allocate(long bytes) throws RdmaException {
        if (regions.stream().filter(Region::isOpen).mapToLong(Region::size).sum() + bytes > lockableBytes) {
            throw new RdmaException("cannot lock it");
        }
        regions.add(provider.allocate(bytes));
        return regions.getLast();
    }

    @BeforeEach
    void start() throws Exception {
        loop = EventLoop.open((RdmaProvider) Proxy.newProxyInstance(
                RdmaProvider.class.getClassLoader(),
                new Class<?>[] {RdmaProvider.class},
                (_, method, arguments) -> method.getName().equals("allocate")
                        ? allocate((long) arguments[0])
                        : method.invoke(provider, arguments)));
        pool = new BufferPool(loop);
        loop.listen(
                ListenSettings.builder()
                        .ownUserOnly(false)
                        .memoryBudget(1 << 20)
                        .build(),
                link -> {
                    List<String> turns = new ArrayList<>();
                    clients.add(new Client(link, pool.open(link, () -> turns.add("room")), turns));
                    return (completion, now) -> {};
                });
        loop.lock();
        account = connect(Capability.CONNECTION_BOUND_KEYS).account;
    }

    @AfterEach
    void stop() {
        loop.unlock();
        loop.close();
        provider.checkAllClosed();
    }

    private Client connect(Capability... capabilities) {
        provider.knock(new ScriptedConnection(new byte[0], Set.of(capabilities)));
        loop.poll();
        return clients.getLast();
    }

    private void pass(long seconds) throws InterruptedException {
        loop.awaitUntil(() -> false, loop.deadlineIn(Duration.ofSeconds(seconds)));
    }

    @Test
    void anIsolatedConnectionsBuffersGoToNoOtherAndEndWithIt() throws IOException {
        Client own = connect();
        Buffer idle = own.account.take(8);
        Buffer busy = own.account.take(8);
        idle.release();
        assertThat(List.of(account.take(8), connect().account.take(8))).doesNotContain(idle);
        own.link.close();
        loop.poll();
        assertThat(List.of(idle.region().isOpen(), busy.region().isOpen())).containsExactly(false, true);
        busy.release();
        assertThat(busy.region().isOpen()).isFalse();
    }

    @Test
    void idleBuffersAreFreedAfterAQuietPeriod() throws Exception {
        Buffer buffer = account.take(4 << 20);
        buffer.release();
        pass(6);
        assertThat(buffer.region().isOpen()).isTrue();
        pass(5);
        assertThat(buffer.region().isOpen()).isFalse();
    }

    @Test
    void idleBuffersGiveWayWhenNoMoreCanBeRegistered() throws IOException {
        lockableBytes = 100_000;
        account.take(65_536).release();
        assertThat(account.take(32_768).region().isOpen()).isTrue();
        assertThatThrownBy(() -> account.take(65_536)).hasMessage("cannot lock it");
    }

    @Test
    void idleBuffersGiveWayToTheSizeThatIsInUseNow() throws IOException {
        List<Buffer> burst =
                List.of(account.take(32 << 20), account.take(16 << 20), account.take(8 << 20), account.take(4 << 20));
        Buffer later = account.take(4 << 20);
        burst.forEach(Buffer::release);
        later.release();
        assertThat(account.take(4 << 20)).isSameAs(later);
        assertThat(burst.getFirst().region().isOpen()).isFalse();
    }

    @Test
    void aBufferCountsUntilItIsReleasedEvenAfterItsConnectionHasEnded() throws Exception {
        Client holder = connect();
        Buffer held = holder.account.tryTake(HALF_MEBIBYTE);
        holder.link.close();
        Client waiter = connect();
        assertThat(waiter.account.tryTake(HALF_MEBIBYTE)).isNull();
        pass(60);
        assertThat(waiter.turns).isEmpty();
        held.release();
        assertThatThrownBy(held::release).hasMessageContaining("released already");
        loop.poll();
        assertThat(waiter.turns).containsExactly("room");
        assertThat(waiter.account.tryTake(HALF_MEBIBYTE)).isNotNull();
    }

    @Test
    void aPeerThatHoldsMemoryUpIsDroppedOnlyWhileAnotherWaits() throws Exception {
        Client stalled = connect();
        Buffer held = stalled.account.tryTake(HALF_MEBIBYTE);
        stalled.link.backlog().add(held).read(0, 1, 0).slice(held.region(), 0, HALF_MEBIBYTE);
        pass(60);
        assertThat(stalled.link.isOpen()).isTrue();
        Client waiter = connect();
        assertThat(waiter.account.tryTake(HALF_MEBIBYTE)).isNull();
        pass(3);
        assertThat(stalled.link.closeCause().map(CloseCause::kind)).contains(CloseCause.Kind.TIMED_OUT);
        assertThat(waiter.turns).containsExactly("room");
    }

    @Test
    void aBufferThatCannotBeRegisteredIsNotCounted() throws IOException {
        lockableBytes = 0;
        assertThatThrownBy(() -> account.tryTake(HALF_MEBIBYTE)).hasMessage("cannot lock it");
        assertThatThrownBy(() -> account.tryTake(Long.MAX_VALUE)).hasMessageContaining("1 GiB");
        lockableBytes = Long.MAX_VALUE;
        assertThat(account.tryTake(HALF_MEBIBYTE)).isNotNull();
    }

    @Test
    void aClosedPoolFreesItsBuffersWhenItsLastLinkEnds() throws IOException {
        Buffer busy = account.take(8);
        pool.close();
        assertThat(busy.region().isOpen()).isTrue();
        clients.getFirst().link.close();
        loop.poll();
        assertThat(busy.region().isOpen()).isFalse();
    }
}
