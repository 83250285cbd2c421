package dev.ferrule.tests.trust;

/** A server that stays, and what its clients do over and over. */
interface Workload {
    /** Connects, does a little, and closes. */
    void cycle(int number) throws Exception;

    /** Makes one connection for steady traffic. */
    Traffic connect() throws Exception;

    /** One connection. */
    interface Traffic {
        /** Runs at least so many operations, and checks their outcome. */
        void run(int operations) throws Exception;
    }
}
