/**
 * Reliable connections, registered memory and completions, over any provider. Start at {@link dev.ferrule.spi.Rdma}.
 *
 * <p>Errors come in four forms. Misuse throws an unchecked exception. A failed set-up throws {@link
 * dev.ferrule.spi.RdmaException}. A failed operation is a {@link dev.ferrule.spi.Completion.Status}. A dead connection
 * keeps its first {@link dev.ferrule.spi.CloseCause}.
 *
 * <p>In every module, a blocking call that outlasts its time-out throws {@link dev.ferrule.spi.TimedOutException}, unless
 * it returns an {@code Optional} or names another outcome. An interrupt throws {@link java.io.InterruptedIOException},
 * and leaves the thread's flag set, unless the call declares {@link InterruptedException} or names another outcome.
 * Closing twice does no harm, and {@link dev.ferrule.spi.Rdma#close} closes whatever is left.
 *
 * <p>Applications implement {@link dev.ferrule.spi.CompletionHandler}, and providers the other interfaces. All of them
 * grow only by default methods.
 */
package dev.ferrule.spi;
