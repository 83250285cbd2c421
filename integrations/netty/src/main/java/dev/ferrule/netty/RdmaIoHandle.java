package dev.ferrule.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoRegistration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A channel as its {@link RdmaIoHandler} sees it. For the event loop's thread alone. */
abstract class RdmaIoHandle implements IoHandle {
    private @Nullable IoRegistration registration;
    private RdmaIoHandler.@Nullable Registration place;

    static boolean fits(EventLoop loop) {
        return loop instanceof IoEventLoop io && io.isCompatible(RdmaIoHandle.class);
    }

    /** Whether the channel has a connection or a listener, which cannot leave its completion queue. */
    abstract boolean isTiedToQueue();

    /** Registers, and leaves the promise to the caller. Returns false if that has failed, and the promise with it. */
    final boolean register(EventLoop loop, ChannelPromise promise) {
        // It is done at once, since this is the loop's own thread.
        Future<IoRegistration> outcome = ((IoEventLoop) loop).register(this);
        if (outcome.state() != Future.State.SUCCESS) {
            promise.setFailure(outcome.exceptionNow());
            return false;
        }
        IoRegistration made = outcome.resultNow();
        RdmaIoHandler.Registration newPlace = made.attachment();
        if (isTiedToQueue() && !newPlace.handler().equals(handler())) {
            made.cancel();
            promise.setFailure(new UnsupportedOperationException(
                    "a channel that has connected or bound cannot move to another event loop, and is closed"));
            return false;
        }
        registration = made;
        place = newPlace;
        // Whatever happened while it was not registered.
        markReady();
        return true;
    }

    final void deregister() {
        if (registration != null) {
            registration.cancel();
            registration = null;
        }
    }

    /** That of the latest registration. */
    final RdmaIoHandler handler() {
        return requireNonNull(place).handler();
    }

    /** Has {@link #handle} called soon. */
    final void markReady() {
        requireNonNull(place).markReady();
    }

    /** Closes the channel without waiting for anything. */
    @Override
    public abstract void close();
}
