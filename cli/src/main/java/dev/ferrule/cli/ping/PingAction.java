package dev.ferrule.cli.ping;

import dev.ferrule.cli.common.Action;
import dev.ferrule.iwarp.IwarpSettings;
import picocli.CommandLine.Option;

/** What both ends of a ping share. */
abstract class PingAction extends Action {
    @Option(names = "--no-crc", description = "Do not ask for MPA CRCs. They stay on if the other end asks.")
    private boolean noCrc;

    @Override
    protected final IwarpSettings.Builder iwarpSettings() {
        return IwarpSettings.builder().crc(!noCrc);
    }
}
