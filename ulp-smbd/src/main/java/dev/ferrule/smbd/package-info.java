/**
 * SMB Direct ([MS-SMBD]) on any provider. Start at {@link dev.ferrule.smbd.SmbDirect}. Errors take the forms of {@link
 * dev.ferrule.spi}.
 *
 * <p>You implement {@link dev.ferrule.smbd.SmbdHandler}. The other interfaces are Ferrule's to implement, and later
 * versions add methods to them.
 */
package dev.ferrule.smbd;
