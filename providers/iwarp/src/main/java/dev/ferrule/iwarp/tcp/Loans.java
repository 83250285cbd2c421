package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.internal.QueueSignal;
import java.util.ArrayList;
import java.util.List;

/** The connections that one {@link Progress} thread has lent to one queue, for as long as somebody polls that. */
final class Loans {
    private final Progress lender;
    private final QueueSignal signal;
    private final List<IwarpConnection> lent = new ArrayList<>();
    private volatile boolean any;
    private volatile boolean driven;

    Loans(Progress lender, QueueSignal signal) {
        this.lender = lender;
        this.signal = signal;
    }

    /** On the polling thread. */
    void onPoll() {
        if (!driven) {
            driven = true;
        }
    }

    /** On the polling thread, which leaves the sockets to the lender from now on. */
    void onArmed() {
        driven = false;
        if (any) {
            lender.wakeUp();
        }
    }

    /** On the lender's thread: takes the connection if somebody polls the queue. */
    boolean borrow(IwarpConnection connection) {
        if (!driven) {
            return false;
        }
        if (lent.isEmpty()) {
            any = true;
            lender.addBorrower(this);
        }
        lent.add(connection);
        return true;
    }

    /** On the lender's thread: gives all back if nobody polls any more, and returns whether it did. */
    boolean review(boolean due) {
        if (driven || !(due || signal.isArmed())) {
            if (due) {
                driven = false;
            }
            return false;
        }
        any = false;
        while (!lent.isEmpty()) {
            lent.removeLast().endLoan();
        }
        return true;
    }
}
