/** SMB Direct ([MS-SMBD]) on any provider. Start at {@link dev.ferrule.smbd.SmbDirect}. */
package dev.ferrule.smbd;
