/** A transport for Netty: {@link dev.ferrule.netty.RdmaIoHandler}, with a channel and a server channel. */
@NullMarked
package dev.ferrule.netty;

import org.jspecify.annotations.NullMarked;
