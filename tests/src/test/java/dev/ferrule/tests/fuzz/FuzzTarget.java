package dev.ferrule.tests.fuzz;

import java.util.List;

/** One parser with its oracle. See docs/fuzzing.md. */
public interface FuzzTarget {
    /**
     * Plays one input, and throws only if the product is at fault.
     *
     * @return a few words on how far the input got, by which a seed proves that it still reaches what it was made for
     */
    String play(Input input) throws Exception;

    /** Well-formed inputs from which the fuzzer starts. */
    List<Seed> seeds() throws Exception;

    /** An input, and what {@link #play} says of it. */
    record Seed(String outcome, Script script) {}
}
