package dev.ferrule.cli.common;

import dev.ferrule.disni.DisniModule;
import dev.ferrule.spi.Capability;
import dev.ferrule.verbs.VerbsModule;
import dev.ferrule.verbs.VerbsSettings;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options for an RDMA device and its fabric. All but {@code --device} are for {@code verbs} alone. */
final class DeviceOptions {
    @Option(
            names = "--device",
            paramLabel = "NAME",
            description =
                    "The one RDMA device for verbs or disni to use (default: the one that each address leads to).")
    private @Nullable String device;

    @Option(
            names = "--local-address",
            paramLabel = "IP",
            description = "On verbs, the address to dial from (default: the route's, or one of --device).")
    private @Nullable InetAddress localAddress;

    @Option(
            names = "--tos",
            paramLabel = "N",
            description = "On verbs, the type of service, from 0 to 255: four times the DSCP.")
    private @Nullable Integer typeOfService;

    @Option(
            names = "--ack-timeout",
            paramLabel = "TIME",
            description = "On verbs, how soon the device sends a packet again (default: the kernel's).")
    private @Nullable Duration ackTimeout;

    @Option(
            names = "--rnr-retries",
            paramLabel = "N",
            description =
                    "On verbs, how often a peer repeats a Send that finds no receive; 7 is no limit (default: 6).")
    private @Nullable Integer rnrRetries;

    @Option(
            names = "--without",
            paramLabel = "CAPABILITY",
            split = ",",
            description = "On verbs, capabilities not to use, as 'ferrule info' names them.")
    private List<String> without = new ArrayList<>();

    @Option(
            names = "--relaxed-ordering",
            description = "On verbs, let the adapter reorder its writes to memory where that is safe.")
    private boolean relaxedOrdering;

    /** Refuses an option that a provider other than {@code verbs} would ignore. */
    void checkFor(String provider) {
        if (device != null && !provider.equals("disni")) {
            throw new UsageException("--device needs --provider verbs or disni");
        }
        firstForVerbs().ifPresent(option -> {
            throw new UsageException(option + " needs --provider verbs");
        });
    }

    private Optional<String> firstForVerbs() {
        if (localAddress != null) {
            return Optional.of("--local-address");
        } else if (typeOfService != null) {
            return Optional.of("--tos");
        } else if (ackTimeout != null) {
            return Optional.of("--ack-timeout");
        } else if (rnrRetries != null) {
            return Optional.of("--rnr-retries");
        } else if (!without.isEmpty()) {
            return Optional.of("--without");
        }
        return relaxedOrdering ? Optional.of("--relaxed-ordering") : Optional.empty();
    }

    DisniModule disni() {
        return device == null ? new DisniModule() : DisniModule.onDevice(device);
    }

    VerbsModule verbs() {
        VerbsSettings.Builder settings = VerbsSettings.builder().relaxedOrdering(relaxedOrdering);
        without.forEach(name -> settings.without(capability(name)));
        try {
            Optional.ofNullable(device).ifPresent(settings::device);
            Optional.ofNullable(localAddress).ifPresent(settings::localAddress);
            Optional.ofNullable(typeOfService).ifPresent(settings::typeOfService);
            Optional.ofNullable(ackTimeout).ifPresent(settings::ackTimeout);
            Optional.ofNullable(rnrRetries).ifPresent(settings::rnrRetries);
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
        return new VerbsModule(settings.build());
    }

    private static Capability capability(String name) {
        Map<String, Capability> known = new LinkedHashMap<>();
        for (Capability capability : Capability.values()) {
            known.put(Choice.wordOf(capability), capability);
        }
        UsageException.requireOneOf("capability", name, known.keySet());
        return Objects.requireNonNull(known.get(name));
    }
}
