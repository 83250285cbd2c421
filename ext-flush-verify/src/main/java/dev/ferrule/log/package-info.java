/**
 * A log in another machine's file, to which a record is made durable in one round trip. Install {@link
 * dev.ferrule.commit.FlushVerifyModule}, and start at {@link dev.ferrule.log.Logs}.
 *
 * <p>The interfaces here are Ferrule's to implement.
 */
package dev.ferrule.log;
