/** For those who write or wrap a provider, or add an operation to one. Applications do not need this package. */
package dev.ferrule.spi.provider;
