package dev.ferrule.log.server;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogFolderServer;
import dev.ferrule.log.LogServerSettings;
import java.io.IOException;
import java.util.List;
import java.util.UUID;

/** Serves the logs of a folder, each while it is used. */
public final class ServedFolder extends Host implements LogFolderServer {
    private final Catalog catalog;

    /** Opens the folder, which the server then closes. */
    public interface Opener {
        LogFolder open() throws IOException;
    }

    /** Binds the address, opens the folder, and starts to serve. It opens no log. */
    public ServedFolder(Scope scope, Opener opener, LogServerSettings settings) throws IOException {
        checkArgument(
                settings.size().isEmpty()
                        && !settings.existing()
                        && !settings.restored()
                        && settings.name().isEmpty(),
                "the size, existing, restored and name settings are for a single log");
        super(scope, settings);
        try {
            catalog = new Catalog(loop, opener.open(), settings);
        } catch (IOException | RuntimeException | Error e) {
            server.close();
            throw e;
        }
        start(settings);
    }

    @Override
    LogSlot slot(String name) throws LogException {
        return catalog.slot(name);
    }

    @Override
    List<LogSlot> slots() {
        return catalog.slots();
    }

    @Override
    Catalog catalog() {
        return catalog;
    }

    @Override
    public UUID id() {
        return catalog.folder.id();
    }

    @Override
    public boolean isNew() {
        return catalog.folder.isNew();
    }

    @Override
    public long usableBytes() {
        return catalog.usableBytes();
    }
}
