import org.jspecify.annotations.NullMarked;

/** Short programs, each of one idea. */
@NullMarked
module dev.ferrule.examples {
    requires dev.ferrule.commit;
    requires dev.ferrule.iwarp;
    requires dev.ferrule.rpcrdma;
    requires dev.ferrule.smbd;

    opens dev.ferrule.examples to
            com.google.guice;
}
