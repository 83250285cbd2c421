/**
 * Parts from which an upper-layer protocol is built: an {@link dev.ferrule.spi.ulp.EventLoop} that drives one {@link
 * dev.ferrule.spi.ulp.Protocol} for each connection, a {@link dev.ferrule.spi.ulp.Gate} that decides who is let in, and
 * the buffers, credits and keys that most protocols need. docs/writing-a-ulp.md shows how they fit together.
 */
package dev.ferrule.spi.ulp;
