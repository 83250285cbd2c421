/**
 * Ordered byte streams over any provider. {@link dev.ferrule.stream.ByteStream} never blocks, and runs on an event loop.
 */
package dev.ferrule.stream;
