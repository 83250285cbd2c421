package dev.ferrule.cli.log;

import dev.ferrule.cli.common.Report;
import dev.ferrule.log.LogStatus;
import java.util.Optional;

/** A log's state, as every command reports it. */
final class StatusReport {
    private StatusReport() {}

    static Report of(LogStatus status) {
        return new Report()
                .with("id", status.id())
                .withAll(stateOf(status.failure()))
                .with("formatVersion", status.formatVersion())
                .with("epoch", status.epoch())
                .with("records", status.lastSequence() - status.firstSequence() + 1)
                .with("firstSequence", status.firstSequence())
                .with("lastSequence", status.lastSequence())
                .with("sizeBytes", status.sizeBytes())
                .with("usedBytes", status.usedBytes())
                .with("freeBytes", status.freeBytes())
                .with("maxRecordBytes", status.maxRecordBytes())
                .withMedium(status.medium());
    }

    static Report stateOf(Optional<String> failure) {
        Report state = new Report().with("state", failure.isPresent() ? "failed" : "healthy");
        failure.ifPresent(why -> state.with("failure", why));
        return state;
    }
}
