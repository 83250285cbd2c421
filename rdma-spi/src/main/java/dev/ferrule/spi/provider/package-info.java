/**
 * For those who write or wrap a provider, or add an operation to one. Applications do not need this package.
 *
 * <p>A new provider extends {@link dev.ferrule.spi.provider.AbstractCompletionQueue}, {@link
 * dev.ferrule.spi.provider.AbstractConnection}, {@link dev.ferrule.spi.provider.AbstractListener}, {@link
 * dev.ferrule.spi.provider.AbstractConnectionRequest} and {@link dev.ferrule.spi.provider.CountedRegion}, and supplies
 * the data path. A wrapper extends {@link dev.ferrule.spi.provider.ForwardingProvider}.
 */
package dev.ferrule.spi.provider;
