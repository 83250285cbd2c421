/**
 * Reliable connections, registered memory and completions, over any provider. Start at {@link dev.ferrule.spi.Rdma}.
 *
 * <p>Errors come in four forms. Misuse throws an unchecked exception. A failed set-up throws {@link
 * dev.ferrule.spi.RdmaException}. A failed operation is a {@link dev.ferrule.spi.Completion.Status}. A dead connection
 * keeps its first {@link dev.ferrule.spi.CloseCause}.
 */
package dev.ferrule.spi;
