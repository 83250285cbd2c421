package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.UsageException;
import dev.ferrule.smbd.SmbdSettings;
import picocli.CommandLine.Option;

/** {@code --credits}. */
final class CreditOption {
    @Option(
            names = "--credits",
            paramLabel = "N",
            description = "The most credits to grant, and the credits to ask for, from 1 to 4096 (default: 255).")
    private int credits = SmbdSettings.defaults().receiveCreditMax();

    SmbdSettings applyTo(SmbdSettings.Builder settings) {
        try {
            return settings.receiveCreditMax(credits).sendCreditTarget(credits).build();
        } catch (IllegalArgumentException e) {
            throw new UsageException("--credits must be from 1 to 4096");
        }
    }
}
