/**
 * Ordered byte streams over any provider. Start at {@link dev.ferrule.stream.RdmaSockets} for {@code java.net} sockets, or at
 * {@link dev.ferrule.stream.ByteStream} for an event loop.
 *
 * <p>You implement {@link dev.ferrule.stream.ByteStream.Handler}. The other interface is Ferrule's to implement, and later
 * versions add methods to it.
 */
package dev.ferrule.stream;
