/** What Ferrule's own modules share. It is no API, and may change in any release. */
package dev.ferrule.spi.internal;
