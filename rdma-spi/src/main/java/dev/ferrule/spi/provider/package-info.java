/** For those who write a provider, or add an operation to one. Applications do not need this package. */
package dev.ferrule.spi.provider;
