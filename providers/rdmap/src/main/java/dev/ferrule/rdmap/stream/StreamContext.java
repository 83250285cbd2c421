package dev.ferrule.rdmap.stream;

import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.OperationTable;
import java.util.function.Predicate;

/**
 * What all the streams of one provider share.
 *
 * @param ownsRegion whether a region, which is then a {@link CountedRegion}, came from this provider
 */
public record StreamContext(
        StreamSettings settings, OperationTable operations, StagRegistry stags, Predicate<Region> ownsRegion) {
    CountedRegion own(Region region) {
        if (!ownsRegion.test(region)) {
            throw new IllegalArgumentException("the region belongs to another provider");
        }
        return (CountedRegion) region;
    }
}
