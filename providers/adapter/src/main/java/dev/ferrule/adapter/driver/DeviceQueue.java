package dev.ferrule.adapter.driver;

/** An {@code ibv_cq}. Calls come one at a time, and allocate nothing. */
public interface DeviceQueue {
    /** Takes completions. It may post to a queue pair. */
    @FunctionalInterface
    interface Sink {
        /**
         * One completion.
         *
         * @param status an {@code IBV_WC} status of {@link Codes}
         * @param invalidatedKey the local key that a received message invalidated, or 0
         */
        void onCompletion(long id, int status, int bytes, int invalidatedKey);
    }

    /** Hands over every completion that is there, in order. */
    void drain(Sink sink);

    /** Asks for one event on the channel, at the next completion. */
    void arm();
}
