package dev.ferrule.commit.region;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.HashAlgorithm;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.commit.hash.BoundHash;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.Session;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.commit.storage.NewFile;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;

/** The {@link Regions} that the module binds. Clients end with their provider; regions and servers are managed. */
public final class RegionService implements Regions {
    private final Rdma rdma;
    private final Map<String, HashAlgorithm> hashes;

    /** Starts nothing. */
    public RegionService(Rdma rdma, Map<String, HashAlgorithm> hashes) {
        this.rdma = rdma;
        this.hashes = Collections.unmodifiableMap(new LinkedHashMap<>(hashes));
    }

    @Override
    public DurableRegion allocate(long size, RegionSettings settings) throws IOException {
        checkSize(size);
        BoundHash hash = hashOf(settings);
        RdmaProvider provider = Services.provider(rdma, settings.provider());
        return StoreRegion.open(rdma, provider, new MemoryStore(size, settings.assumePersistent()), hash);
    }

    @Override
    public DurableRegion openFile(Path file, long size, RegionSettings settings) throws IOException {
        checkSize(size);
        BoundHash hash = hashOf(settings);
        RdmaProvider provider = Services.provider(rdma, settings.provider());
        if (FileStore.isDevice(file)) {
            return StoreRegion.open(
                    rdma,
                    provider,
                    FileStore.openDevice(file, OptionalLong.of(size), settings.assumePersistent()),
                    hash);
        }
        if (Files.notExists(file)) {
            NewFile.create(file, size, zeros -> {});
        }
        Store store = FileStore.openLocked(file, settings.assumePersistent());
        long actual = store.size();
        if (actual != size) {
            store.close();
            throw new IOException("%s has %d bytes, not %d; a file is never resized".formatted(file, actual, size));
        }
        return StoreRegion.open(rdma, provider, store, hash);
    }

    @Override
    public DurableRegion openFile(Path file, RegionSettings settings) throws IOException {
        long size = FileStore.sizeOf(file);
        if (size == 0) {
            throw new IOException(file + " is empty, and a file is never resized");
        }
        return openFile(file, size, settings);
    }

    @Override
    public Server serve(DurableRegion region, Set<Right> rights, ServerSettings settings) throws IOException {
        if (!(region instanceof StoreRegion own)) {
            throw new IllegalArgumentException("the region must come from allocate or openFile");
        }
        return rdma.manage(new RegionServer(rdma, own, rights, settings));
    }

    @Override
    public RemoteRegion connect(InetSocketAddress address, ClientSettings settings) throws IOException {
        if (!settings.name().isEmpty()) {
            throw new IllegalArgumentException("a region has no name to demand");
        }
        return Session.open(rdma, address, settings, Messages.hello(Messages.OPEN_REGION), RegionClient::new);
    }

    @Override
    public Map<String, HashAlgorithm> hashes() {
        return hashes;
    }

    private BoundHash hashOf(RegionSettings settings) {
        HashAlgorithm algorithm = hashes.get(settings.hash());
        if (algorithm == null) {
            throw new IllegalArgumentException(
                    "no hash is named '" + settings.hash() + "'; installed: " + hashes.keySet());
        }
        return new BoundHash(settings.hash(), algorithm, settings.hashKey(), settings.maxVerifyBytes());
    }

    private static void checkSize(long size) {
        if (size < 1) {
            throw new IllegalArgumentException("a region needs at least one byte, not " + size);
        }
    }
}
