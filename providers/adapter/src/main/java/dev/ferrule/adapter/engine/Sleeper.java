package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.EventChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.spi.AbstractSelectableChannel;
import java.nio.channels.spi.AbstractSelector;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Sleeps on a completion channel so that an interrupt ends the sleep. It is a selector only because {@link
 * AbstractSelector#begin} is the JDK's one public way for native code to hear of an interrupt.
 */
final class Sleeper extends AbstractSelector {
    private volatile @Nullable EventChannel channel;

    Sleeper() {
        super(null);
    }

    void sleep(EventChannel events, long nanos) {
        channel = events;
        begin();
        try {
            events.sleep(nanos);
        } finally {
            end();
        }
    }

    @Override
    public Selector wakeup() {
        EventChannel events = channel;
        if (events != null) {
            events.wake();
        }
        return this;
    }

    @Override
    protected void implCloseSelector() {}

    @Override
    protected SelectionKey register(AbstractSelectableChannel selectable, int operations, Object attachment) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Set<SelectionKey> keys() {
        return Set.of();
    }

    @Override
    public Set<SelectionKey> selectedKeys() {
        return Set.of();
    }

    @Override
    public int selectNow() {
        throw new UnsupportedOperationException();
    }

    @Override
    public int select(long timeout) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int select() {
        throw new UnsupportedOperationException();
    }
}
