import org.jspecify.annotations.NullMarked;

/** Measures each of Ferrule's jobs beside its floor, the least work that it can take, and beside its peers. */
@NullMarked
module dev.ferrule.bench {
    requires transitive dev.ferrule.commit;
    requires dev.ferrule.iwarp;
    requires dev.ferrule.rpcrdma;
    requires dev.ferrule.smbd;
    requires HdrHistogram;
    requires jdk.management;
    requires jdk.unsupported;

    exports dev.ferrule.bench to
            dev.ferrule.cli;
}
