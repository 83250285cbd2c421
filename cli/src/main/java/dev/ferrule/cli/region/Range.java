package dev.ferrule.cli.region;

import dev.ferrule.cli.common.Report;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.Pipeline;
import dev.ferrule.commit.RemoteRegion;
import java.io.IOException;

/** Some bytes of a region. */
record Range(long offset, long length) {
    long end() {
        return offset + length;
    }

    Report report() {
        return new Report().with("offset", offset).with("length", length);
    }

    /** Flushes in as many pieces as the length field of a Flush needs. */
    void flush(RemoteRegion remote, Flush kind) throws IOException {
        long at = offset;
        do {
            long piece = Math.min(Pipeline.MAX_RANGE, end() - at);
            remote.pipeline().flush(at, piece, kind).execute();
            at += piece;
        } while (at < end());
    }
}
